"""Finds a profile's steps. `docs/tools/overview.md` has the rules.

spans          `find_steps`: picks the source of steps, and gives each step its time on each device
host_steps     the steps that a framework has found on the host, spread to the events that they cause
device_steps   steps from a device's `Steps` line or its repeated programs
serving        a server's forward passes, from its engine's marks
queue          takes the filling of a device's queue out of the first step
cycles         the repeating pattern in a sequence of calls
event_steps    the step of any event, for the tools
"""
