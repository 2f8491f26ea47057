-- The replays that the diagnoses rest on.
FROM _replays WHERE reason IS NULL
