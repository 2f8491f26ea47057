-- The `_hlo_sums` of each capture.
WITH recorded AS (FROM _hlo_times),
scoped AS (SELECT *, '' AS scope FROM _programs('recorded'))
FROM _hlo_sums('scoped')
