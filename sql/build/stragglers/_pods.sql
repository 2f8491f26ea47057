-- The captures that have several hosts.
SELECT run_id, capture FROM _profiles GROUP BY ALL HAVING count(*) > 1
