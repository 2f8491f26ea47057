"""Brings a lake of format 1 or 2 to the present format. All that podlake knows of those formats is in this folder.

Format 1 stores the event tables with the columns of their views. Its first writer also stored no checksums, no classes
of ops, no wall time, and fewer columns in the logs. Format 2 packs the event tables, but may hold files of format 1.
"""
