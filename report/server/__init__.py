"""Serves the report straight from a lake.

`app` has the routes and their guards. `live_site` makes the pages, and `live_timeline` answers from a
`stage` of its hosts, on which `causes` follows an event's links.
"""
