"""Files on a disk or in GCS, and their encoding as Parquet with a checksum. Nothing here knows what a lake holds."""
