"""Loading saved logs into the database, with their incidents."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone

from collectors.logs import Entry, SavedLog
from collectors.records import CollectionError, Notice
from spiderops.events._surroundings import surroundings
from spiderops.events.configuration import settings_of
from spiderops.events.correlation import Correlator
from spiderops.events.incidents import save_incidents
from spiderops.events.models import CorrelationState, LineBatch
from spiderops.events.offline import feed_saved_logs
from spiderops.events.store import stored_templates, write_batch
from spiderops.site import Site
from spiderops.sql import lock

__all__ = ["StoredLog", "store_saved_logs"]


@dataclass
class StoredLog:
    path: Path
    #: Those that were new. The same text from the same host is stored once.
    lines: int = 0
    notices: list[Notice] = field(default_factory=list)


def store_saved_logs(hosts: Mapping[Path, str], site: Site, *, near: datetime | None = None) -> list[StoredLog]:
    """The logs are correlated together. `hosts` gives, for each, the host of the lines that name none."""
    (catalogue, topology), templates, settings = surroundings(site), stored_templates(), settings_of(site)
    results = [StoredLog(path) for path in hosts]

    def chunks() -> Iterator[list[Entry]]:
        for result in results:
            host, zone, end = hosts[result.path], ZoneInfo(site.timezone), near.timestamp() if near else None
            log = SavedLog(result.path, catalogue, templates, host=host, zone=zone, near=end)
            try:
                for entries in log.timed_entries():
                    result.lines += _store(entries, log)
                    yield entries
            except CollectionError as error:
                log.notices.append(Notice(str(result.path), None, str(error)))
            result.notices = log.notices

    correlator = Correlator(catalogue, topology, settings)
    feed_saved_logs(correlator, chunks())
    if any(result.lines for result in results):
        with transaction.atomic():
            lock("correlation")
            incidents = correlator.incidents(timezone.now().timestamp())
            save_incidents([replace(each, evidence=list(map(_storable, each.evidence))) for each in incidents])
            row, _ = CorrelationState.objects.get_or_create(id=1)
            live = Correlator(catalogue, topology, settings, bytes(row.state))
            live.adopt(correlator)
            row.state, row.due = live.state, 0
            row.save()
    return results


def _storable(line: dict[str, object]) -> dict[str, object]:
    return line | {"file": _name(str(line["file"]))}


def _name(path: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which PostgreSQL would refuse."""
    return path.encode(errors="replace").decode()


@transaction.atomic
def _store(entries: list[Entry], log: SavedLog) -> int:
    entries = [entry for entry in entries if entry.text.strip()]
    text = "\n".join([log.host, *(entry.text for entry in entries)])
    batch_id = uuid.UUID(bytes=hashlib.sha256(text.encode()).digest()[:16])
    if not entries or LineBatch.objects.filter(id=batch_id).exists():
        return 0
    logged = [None if log.is_undated else entry.time for entry in entries]
    write_batch(batch_id, timezone.now(), _name(str(log.path)), entries, logged, [])
    return len(entries)
