"""Each reader as a function of bytes. It may refuse them in the way that its callers expect, and nothing else."""

import contextlib
import io
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial

from collectors.benchmarks import parse_benchmark
from collectors.captures import read_captures
from collectors.listings import ListingOptions, ListingReader
from collectors.logs import Catalogue, Deframer, SavedLog, Templates
from collectors.records import CollectionError
from collectors.registry import FORMATS, SERVER_SOURCES
from collectors.tables import Table, open_lines
from collectors.text import decode
from collectors.transports import CommandResult
from spiderops import nodesets
from spiderops.events.configuration import topology_of
from spiderops.events.correlation import Correlator, Settings
from spiderops.events.offline import feed_saved_logs
from spiderops.inventory.identity import describe
from spiderops.signatures._files import read_runs, read_throughput
from spiderops.signatures._types import CannotExtract
from spiderops.site import Site, SiteError, load_site
from spiderops.slowdisks.detection import read_trace
from spiderops.times import from_epoch, iso, parse_duration, parse_time
from tests.support import samples, saved_samples

_RUNS_AND_RATES = "job,start,end,time,write_mib_s\n" + "".join(
    f"{n},{1769868000 + 100 * n},{1769868090 + 100 * n},{1769868000 + 10 * n},{n}.5\n" for n in range(5)
)


@dataclass(frozen=True)
class Target:
    read: Callable[[bytes], object]
    seeds: list[str]
    refusal: type[Exception] | tuple = ()
    #: Which real captures make further seeds.
    recognises: Callable[[str], bool] = lambda text: False

    def run(self, data):
        with contextlib.suppress(self.refusal):
            self.read(data)


def targets(folder):
    """By name. Readers of files get theirs in `folder`."""
    file = folder / "input"

    def saved(read):
        def save_and_read(data):
            file.write_bytes(data)
            return read(file)

        return save_and_read

    logs, benchmarks = [saved_samples.LOG, saved_samples.LOG_HEADERS], list(saved_samples.BENCHMARKS.values())
    formats = {
        each.name: Target(partial(_format, each), [samples.ALL[each.name]], recognises=each.recognises)
        for each in FORMATS
    }
    return formats | {
        "server-replies": Target(_replies, list(samples.ALL.values())),
        "any-file": Target(saved(_captures), [*samples.ALL.values(), *logs, *benchmarks]),
        "logs": Target(saved(_log), logs, CollectionError, lambda text: "kernel: " in text or "Lustre: " in text),
        "syslog-framing": Target(_frames, ["9 <3>a line<3>another\n", saved_samples.LOG]),
        "listings": Target(_listing, list(saved_samples.LISTINGS.values()), CollectionError),
        "benchmarks": Target(_benchmark, benchmarks, CollectionError, lambda text: "IOR-" in text or '"fio' in text),
        "tables": Target(saved(_table), [saved_samples.SURVEY, 'target;a\n"b;c";1.234,5\n'], CollectionError),
        "slow-disk-csv": Target(saved(_trace), [saved_samples.TRACE], CollectionError),
        "signature-csv": Target(_signature, [_RUNS_AND_RATES], (CollectionError, CannotExtract)),
        "nodes-file": Target(saved(_nodes_file), [saved_samples.NODES], SiteError),
        "site-file": Target(saved(load_site), [saved_samples.SITE], SiteError),
        "times": Target(_time, ["2026-01-31T14:00:00.5+01:00", "1769868000.5", "-6h", "now"], ValueError),
        "durations": Target(lambda data: parse_duration(decode(data)), ["90", "1.5 h"], ValueError),
        "node-sets": Target(_node_set, ["oss[001-288],mds[1-2]", "r[1-4]n[1-8/2]!r1n1", "a[1-9]&a[3,5]^b"], ValueError),
    }


def _storable(value):
    """PostgreSQL takes no NUL, no half of a surrogate pair and no NaN."""
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False, default=str).encode()
    except ValueError as error:
        raise AssertionError(f"cannot be stored: {error}") from None
    assert rb"\u0000" not in text.replace(rb"\\", b"")


def _check(report):
    _storable([(record.id, record.values, record.clock, record.epoch) for record in report.records])
    _storable(list(map(str, report.notices)))
    for record in report.records:
        describe(record, "node")


def _format(format_, data):
    text = decode(data)
    format_.recognises(text)
    _check(format_.parse(text, "file"))


def _replies(data):
    for source in SERVER_SOURCES.values():
        with contextlib.suppress(CollectionError):
            _check(source.parse(CommandResult(decode(data), "", 0)))


def _captures(path):
    for capture in read_captures([path]):
        _check(capture.report)


_CATALOGUE = Catalogue()
_TOPOLOGY = topology_of(Site(), print)


def _log(path):
    chunks = list(SavedLog(path, _CATALOGUE, Templates(), near=1.77e9).timed_entries())
    _storable([(iso(from_epoch(each.time)), each.host, each.message) for entries in chunks for each in entries])
    correlator = Correlator(_CATALOGUE, _TOPOLOGY, Settings())
    latest = feed_saved_logs(correlator, chunks)
    _storable([(iso(from_epoch(each.end)), each.summary) for each in correlator.incidents(latest + 100)])


def _frames(data):
    """However the network cuts the stream, the messages are the same."""
    whole, cut, step = Deframer(), Deframer(), len(data) // 7 + 1
    pieces = [message for at in range(0, len(data), step) for message in cut.feed(data[at : at + step])]
    assert pieces + cut.finish() == whole.feed(data) + whole.finish()


def _listing(data):
    for batch in ListingReader(io.BufferedReader(io.BytesIO(data)), "file", ListingOptions()):
        assert all(0 <= size < 2**63 for size in batch.sizes)
        assert not any(b"\0" in path for path in batch.paths)


def _benchmark(data):
    benchmark = parse_benchmark(decode(data), "file")
    _storable(list(map(asdict, benchmark.results)))
    assert all(each.targets is None or 0 < each.targets < 2**31 for each in benchmark.results)


def _table(path):
    table = Table(open_lines(path), "file", ["target"])
    for _, cells in table.rows():
        for cell in cells:
            with contextlib.suppress(ValueError):
                table.number(cell)


def _trace(path):
    read_trace(open_lines(path), "file")


def _signature(data):
    """One table has the columns of both files."""
    lines = decode(data).split("\n")
    if runs := read_runs(lines, "file")[0]:
        read_throughput(lines, "file", runs)


def _nodes_file(path):
    topology_of(Site.model_validate({"topology": {"nodes_file": path}}), str)


def _time(data):
    iso(parse_time(decode(data), datetime(2026, 1, 31, tzinfo=UTC)))


def _node_set(data):
    nodesets.fold(nodesets.expand(decode(data)))
