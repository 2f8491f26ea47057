-- One row per op on a TPU TensorCore or SparseCore. A loop encloses its ops, so sum `self_ps`. Steps, programs and
-- the other lines that repeat the ops' time are only in `events`.
SELECT * FROM _tpu_events WHERE line IN ('XLA Ops', 'Sparse Core Ops')
