-- One row per capture and finding that loses time: what that costs. Sum it by `team`, `kind`, `day` or `week`. A
-- profile holds seconds of a job, so hours need the label `job_hours`, and money `price_per_device_hour` too.
-- A capture that only repeats another counts once, and a finding of `low` confidence not at all.
--
-- team: The label `team`.
-- week: The Monday of the capture's week; NULL if its `day` is unknown.
-- lost_fraction: The share of wall time that is lost. A capture's shares add up to 1 at most.
-- lost_device_seconds: That share of the recorded device time.
-- lost_device_hours: That share of `job_hours` times `job_devices`; NULL without the label.
-- lost_money: Those hours at the run's price; NULL without either label.
-- basis: What is known: `hours and price`, `hours, no price` or `only recorded time`.
-- @show SELECT team, week, coalesce(title, kind) AS finding, sum(lost_money) AS lost_money,
--   sum(lost_device_hours) AS lost_device_hours, sum(lost_device_seconds) AS recorded_loss_seconds, basis,
--   count(DISTINCT run_id) AS runs,
--   arg_max(run, (coalesce(lost_device_hours, 0), round(lost_device_seconds, 9), run)) AS worst_run
--   FROM fleet_costs LEFT JOIN finding_kinds USING (kind) GROUP BY team, week, finding, basis
--   ORDER BY lost_money DESC, lost_device_hours DESC, round(recorded_loss_seconds, 9) DESC, team, week, finding, basis
WITH shares AS (
    SELECT
        run_id, run, capture, kind,
        sum(lost_fraction) / greatest(sum(sum(lost_fraction)) OVER (PARTITION BY run_id, run, capture), 1) AS share
    FROM bottlenecks
    WHERE lost_fraction > 0 AND confidence <> 'low'
    GROUP BY run_id, run, capture, kind
)
SELECT
    run_id, run, capture, labels['team'] AS team, date_trunc('week', day)::DATE AS week, device_type, kind,
    share AS lost_fraction,
    share * device_seconds AS lost_device_seconds,
    share * job_hours * job_devices AS lost_device_hours,
    lost_device_hours * price_per_device_hour AS lost_money,
    CASE
        WHEN job_hours IS NULL THEN 'only recorded time'
        WHEN price_per_device_hour IS NULL THEN 'hours, no price'
        ELSE 'hours and price'
    END AS basis,
    job_devices, job_hours, price_per_device_hour, day
FROM shares
ANTI JOIN _duplicate_captures USING (run_id, capture)
JOIN _captures USING (run_id, run, capture)
JOIN _jobs USING (run_id, run, capture)
