-- One row per profile that has the job's own ops among some rows of ops, with what turns their sums into amounts per
-- step. Beside devices, a host's ops are not the job's own.
--
-- @macro rows
-- turns: The profile's steps: those of all its devices together, or without devices the host's.
-- all_turns: The same for the whole capture; NULL without steps.
WITH own AS (
    FROM (SELECT DISTINCT run_id, capture, profile_id, placement FROM query_table(rows))
    QUALIFY placement = min(placement) OVER (PARTITION BY run_id, capture)
),
peaks AS (
    SELECT profile_id, avg(peak_tflops) AS peak_tflops, avg(peak_hbm_gb_per_s) AS peak_gb_per_s
    FROM _rated_devices
    WHERE kind <> 'sparse_core'
    GROUP BY ALL
)
SELECT
    profile_id, placement, steps, if(placement = 'device', device_steps, steps) AS turns,
    nullif(sum(turns) OVER (PARTITION BY run_id, capture), 0) AS all_turns,
    peak_tflops, peak_gb_per_s
FROM own
LEFT JOIN _step_counts USING (run_id, capture, profile_id)
LEFT JOIN peaks USING (profile_id)
