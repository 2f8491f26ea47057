"""Migrates a lake of an earlier format, for the command and before an ingest."""

from __future__ import annotations

import logging

from podlake.lake import FORMAT_VERSION, Lake
from podlake.lake.migration import procedure
from podlake.lake.migration.procedure import Migration
from podlake.lake.storage.locations import Location

_log = logging.getLogger(__name__)


def migrate(lake: Location | None = None) -> Migration:
    """Bring a lake of an earlier format to the present one, without its dumps. If it is killed, a rerun goes on.

    Args:
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.

    Raises:
        PodlakeError: There is no such lake, or one of its files is damaged.
    """
    from podlake.transforms.capture.stage import bring_up_to_date  # It loads DuckDB.

    return procedure.migrate(Lake.at(lake), before_switch=bring_up_to_date)


def migrate_if_old(lake: Lake | None) -> None:
    """Migrate a lake that an ingest is about to use, if it exists and has an earlier format."""
    if lake and lake.is_old():
        _log.warning("migrating %s to format %d, which earlier releases cannot read", lake.uri, FORMAT_VERSION)
        migrate(lake.uri)
