"""Matches a capture's collectives across its hosts, and replays its steps. These are pure functions of arrays.

`recording` holds the input. `matching`, `clocks` and `peers` find who takes part in each call, and `waits` what each
waited for. `graph` turns that into dependencies, `work` and `changes` give other durations, and `verdicts` compares.
"""
