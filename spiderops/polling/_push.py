"""The receiving end of the push script. The pace is set here, so the script keeps no state."""

import logging
import uuid
from datetime import datetime

from collectors.packing import TooLarge, unpacked_bytes
from collectors.push import MAX_CAPTURE_BYTES, Reply, read_replies
from collectors.records import CollectionError, Report
from collectors.registry import SERVER_SOURCES
from collectors.text import decode, excerpt
from spiderops.inventory.models import Pause, Source
from spiderops.polling._pacing import pace
from spiderops.polling.batch import Batch
from spiderops.polling.commit import commit

# Well within the hour for which a stored batch's receipt is kept.
_OLDEST_SECONDS = 15 * 60
_BATCH_IDS = uuid.UUID("5d0f1c56-7f0b-4a43-9a55-0c1c8f3f7e21")
_log = logging.getLogger(__name__)


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def due_sources(node: str, now: datetime) -> list[str]:
    sources = _pushed_sources(node)
    if Pause.current(now).filter(node=node).exists():
        return []
    recovering = pace([node], now)
    # The timer runs at the shortest interval, and never quite on time.
    slack = min(source.interval_seconds or 0 for source in sources) / 2

    def is_due(source: Source) -> bool:
        if source.heavy and recovering:
            return False
        age = (now - source.last_attempt).total_seconds() if source.last_attempt else None
        # A negative age means that this machine's clock was set back.
        return age is None or age < -slack or age >= (source.paced_interval_seconds or 0) - slack

    return [source.collector for source in sources if is_due(source)]


def receive(node: str, body: bytes, sent: float | None, now: datetime) -> int:
    """Store a capture, and return how many of its replies were new. `sent` is on the node's own clock."""
    expected = {source.collector for source in _pushed_sources(node)}
    frame = Report()
    batches: dict[str, Batch] = {}
    try:
        for reply in read_replies(_text(body), "capture", frame):
            if reply.node != node:
                raise Refusal(400, f"the capture is from {excerpt(reply.node)}, not {node}")
            if reply.source not in expected or reply.source in batches:
                raise Refusal(400, f"expected each of {', '.join(sorted(expected))} at most once, not {reply.source}")
            # Only the age is taken from the node, so its clock may be wrong.
            age = max((sent or now.timestamp()) - (reply.ended or reply.started), 0)
            if age > _OLDEST_SECONDS:
                raise Refusal(400, f"the capture is over {_OLDEST_SECONDS // 60} min old; use `spiderops ingest`")
            batches[reply.source] = _batch(reply, now.timestamp() - age)
    except CollectionError as error:
        raise Refusal(400, str(error)) from error
    if not batches:
        raise Refusal(400, "the capture holds no source")
    for batch in batches.values():
        batch.warnings += map(str, frame.notices[:1])
    stored = commit(list(batches.values()), poller=Source.PUSHED).batches
    pace([node], now)
    return stored


def _pushed_sources(node: str) -> list[Source]:
    sources = list(Source.objects.filter(node=node, mode="polled", poller=Source.PUSHED).order_by("collector"))
    if not sources:
        raise Refusal(404, f'the site file does not list {node} with transport = "push"')
    return sources


def _text(body: bytes) -> str:
    try:
        return decode(unpacked_bytes(body, MAX_CAPTURE_BYTES))
    except TooLarge as error:
        raise Refusal(413, f"the unpacked capture: {error}") from error
    except OSError as error:
        raise Refusal(400, f"cannot unpack the capture: {error}") from error


def _batch(reply: Reply, time: float) -> Batch:
    batch = Batch(node=reply.node, collector=reply.source, time=round(time, 3))
    batch.id = str(uuid.uuid5(_BATCH_IDS, f"{reply.node} {reply.source} {reply.started}"))
    batch.duration_seconds = max(reply.ended - reply.started, 0) if reply.ended else None
    try:
        batch.take(reply.parse(SERVER_SOURCES, "capture"))
    except CollectionError as error:
        batch.error = str(error)
    except Exception as error:
        _log.exception("%s/%s: unexpected failure", reply.node, reply.source)
        batch.error = f"internal error ({type(error).__name__}); see the web server's log"
    return batch
