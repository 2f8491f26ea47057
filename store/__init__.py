"""A lake's files and commits. Installed as `podlake.lake`.

Each part imports only those before it: `storage/`, `commits`, `layout`, `log/`, `migration/` and `upkeep/`.
"""

from podlake.lake.errors import PodlakeError, StorageError
from podlake.lake.layout import FORMAT_VERSION, Lake

__all__ = ["FORMAT_VERSION", "Lake", "PodlakeError", "StorageError"]
