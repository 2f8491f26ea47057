"""Keeps a lake small and sound: compaction, removal, verification and repair."""
