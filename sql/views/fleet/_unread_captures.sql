-- One row per run whose newest capture has no readable file. Such a capture has no clock, so here captures go by the
-- times in their folders' names, or else by the names themselves.
SELECT run_id, capture AS unread_capture
FROM _dated_captures
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY named_at DESC NULLS LAST, capture DESC) = 1 AND NOT is_readable
