"""Taking benchmark files from a request, for the form and for REST."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest
from django.utils import timezone

from collectors.benchmarks import NAME_SOURCES, Benchmark, name_by, parse_benchmark, storable
from collectors.packing import TooLarge, unpacked_bytes
from collectors.records import CollectionError
from collectors.text import decode, excerpt
from spiderops.rest import require_operator
from spiderops.surveys.store import Stored, store_benchmarks
from spiderops.times import parse_time

MAX_UPLOAD_MIB = 16
_MAX_BYTES = MAX_UPLOAD_MIB * 2**20
_MAX_RESULTS = 100_000
_MAX_WARNINGS = 50
# The browser does not send a file's folder.
UPLOAD_NAME_SOURCES = tuple(each for each in NAME_SOURCES if each != "folder")
_FOR_MORE = "`spiderops ingest` takes more"


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def receive(request: HttpRequest) -> Stored:
    """Files in a form, or one file as the whole body. Options are form fields or in the query."""
    require_operator(request)
    options = {name: str(request.GET[name]) for name in request.GET}
    if request.content_type == "multipart/form-data":
        try:
            files = [(each.name or "upload", each.read()) for _, some in request.FILES.lists() for each in some]
        except TooManyFilesSent:
            raise Refusal(413, f"more than {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files; {_FOR_MORE}") from None
        options |= {name: str(request.POST[name]) for name in request.POST}
    else:
        files = [(options.get("file") or "upload", body)] if (body := request.read(_MAX_BYTES)) else []
    if not files:
        raise Refusal(400, "no file was sent")
    return _store(files, options, str(request.user))


def _store(files: list[tuple[str, bytes]], options: Mapping[str, str], user: str) -> Stored:
    source = options.get("name_by") or "auto"
    if source not in UPLOAD_NAME_SOURCES:
        raise Refusal(400, f"name_by: expected {', '.join(UPLOAD_NAME_SOURCES)}, not {excerpt(source)}")
    try:
        time = parse_time(options["time"], timezone.now()) if options.get("time", "").strip() else None
    except ValueError as error:
        raise Refusal(400, f"time: {error}") from error
    benchmarks, warnings = _parse(files)
    if not benchmarks:
        raise Refusal(400, "nothing was stored: " + "; ".join(warnings[:10]))
    if sum(len(each.results) for each in benchmarks) > _MAX_RESULTS:
        raise Refusal(413, f"the upload holds more than the limit of {_MAX_RESULTS:,} results; {_FOR_MORE}")
    named = [name_by(each, source) for each in benchmarks]
    stored = store_benchmarks(named, loaded_by=user, round_name=options.get("round", ""), time=time)
    warnings += stored.warnings
    more = [f"and {len(warnings) - _MAX_WARNINGS} more warnings"] if len(warnings) > _MAX_WARNINGS else []
    return replace(stored, warnings=[storable(each) for each in warnings[:_MAX_WARNINGS]] + more)


def _parse(files: list[tuple[str, bytes]]) -> tuple[list[Benchmark], list[str]]:
    benchmarks, warnings, room = [], [], _MAX_BYTES
    seen: Counter[str] = Counter()
    for given, data in files:
        seen[given] += 1
        # Files of one name come from different folders, and so from different drives.
        name = storable(given if seen[given] == 1 else f"upload {seen[given]}/{given}")
        try:
            plain = unpacked_bytes(data, room)
            room -= len(plain)
            benchmark = parse_benchmark(decode(plain), name)
        except TooLarge:
            raise Refusal(413, f"unpacked, the upload passes the limit of {MAX_UPLOAD_MIB} MiB; {_FOR_MORE}") from None
        except (CollectionError, OSError) as error:
            warnings.append(f"{name}: {error}")
            continue
        warnings += map(str, benchmark.notices)
        if benchmark.results:
            benchmarks.append(benchmark)
    return benchmarks, warnings
