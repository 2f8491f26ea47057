-- One row per readable profile: how to put its events on one timeline with the rest of its capture.
FROM _clock_offsets
