"""The analyses that differ between frameworks."""
