"""Replays a capture's steps with other durations, to predict what a fix would save and to find who holds a job up.

A `Recording` goes in, and `Model(recording)` is the place to start reading. Everything here is a pure function of
NumPy arrays, with times in nanoseconds. `docs/replay.md` describes the method and its limits.

Terms:
    lane: One timeline: a device, or a host that has none. A host is one profile, and can have several lanes.
    call: One lane's part in one execution of a collective, or a send, a receive or a batch of those.
    turn: One step of one lane.
    meeting: The calls of different lanes that are one execution: an all-reduce on 8 lanes, or a send and its receive.
    post: The moment at which a lane starts a call. Its peers see this as its arrival.
    join: The moment at which a lane needs a call's result, and waits if it is not there yet.
    point: A lane's start, its end, a post or a join.
    work: A lane's time between two points, less its wait for calls. Input and idle time count as work too.
    transfer: A call's time from the arrival of the last peer that it needs to its end.
    segment: A lane's work between two points that its peers also pass, so that the lanes can be compared.

Modules, in the order in which the data passes them:
    recording: The input, as arrays.
    groups: Parses replica groups and source-target pairs.
    messages: Pairs the sends and receives whose peer the trace names.
    matching: Groups the calls into meetings, without clocks.
    clocks: Puts all hosts on one clock.
    peers: Pairs the sends and receives whose peer the trace does not name.
    waits: Runs the three above, and splits each call into waiting and transfer.
    unrecorded: Adds the collectives that the trace leaves out.
    lanes: Splits each lane into points and work.
    graph: Links the points of all lanes by their dependencies, and replays them.
    work: Compares the segments of different lanes.
    model: Holds all this for one recording, and gives the durations after each kind of fix.
    stragglers, losses, path: The results: the slow hosts, the time lost to each cause, and the critical path.
"""
