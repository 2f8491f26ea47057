"""The second stage of an ingest: it works out each capture's answers once, from the lake, and stores them.

`stage` runs it for a batch of captures, and `ptransform` in Beam. The steps, phases and findings are the SQL of
`sql/build/`, within the `limits`. For a pod, `recordings` reads the input of a `replay`, and `replay_tables` turns its
outcome into rows. `whatif` replays a capture with a user's changes.
"""
