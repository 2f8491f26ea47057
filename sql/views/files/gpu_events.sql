-- One row per kernel, copy or memset on a GPU. Derived lines, which repeat their time, are only in `events`.
SELECT * FROM _gpu_events WHERE NOT derived
