-- The `_hlo_sums` of each profile.
WITH recorded AS (FROM _hlo_times),
scoped AS (SELECT *, profile_id AS scope FROM _programs('recorded'))
FROM _hlo_sums('scoped')
