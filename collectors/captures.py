"""Saved output on disk: single files, folders of them, and copied `/proc` and `/sys` trees."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from collectors.benchmarks import Benchmark, looks_like_benchmark, parse_benchmark
from collectors.formats import Format
from collectors.logs import looks_like_log
from collectors.records import CollectionError, Report
from collectors.registry import FORMATS
from collectors.text import MAX_STREAM_BYTES, SavedFile, check_lines, read_text

__all__ = ["Capture", "read_benchmarks", "read_captures"]

# A file with more pieces than this is streamed, if its format can be.
_HEAD_PIECES = 8


@dataclass(slots=True)
class Capture:
    """One file or one tree, or a part of one that is large or comes from several hosts."""

    path: Path
    #: The format's name, `log`, `benchmark`, or None if it was not recognised.
    format: str | None
    report: Report = field(default_factory=Report)
    #: The file or folder that stands for the device that gave this output.
    device_path: Path | None = None
    #: A log's text. Its lines are for the caller to read, since their times depend on the site's zone.
    log: str | None = None
    #: The file could not be opened, or is past the size limit.
    unreadable: bool = False
    #: It was recognised, and not too broken to read.
    was_read: bool = False
    #: A benchmark's results. They belong to no device, so they are not among the report's records.
    benchmark: Benchmark | None = None


def read_captures(paths: Iterable[Path]) -> Iterator[Capture]:
    """Recognise and parse everything under the given paths. A bad file never costs the others."""
    trees: dict[tuple[Path, Format], dict[Path, str]] = defaultdict(dict)
    for given in paths:
        unlisted: list[OSError] = []
        for path in _walk(given, unlisted) if given.is_dir() else [given]:
            if place := _place_in_tree(path):
                root, format_, name = place
                trees[root, format_][path] = name
            else:
                yield from _read_file(path, was_named=path == given)
        for error in unlisted:
            yield _skipped(Path(error.filename), error.strerror or "cannot be listed", unreadable=True)
    for (root, format_), files in trees.items():
        yield from _read_tree(root, format_, files)


def read_benchmarks(paths: Iterable[Path]) -> Iterator[Capture]:
    """Take everything under the given paths for benchmark output, and say why where it is not."""
    seen: set[str] = set()
    for given in paths:
        unlisted: list[OSError] = []
        for path in _walk(given, unlisted) if given.is_dir() else [given]:
            # A file that is named twice is no repeat.
            if (real := os.path.realpath(path)) in seen:
                continue
            seen.add(real)
            try:
                yield _benchmark(path, read_text(path))
            except CollectionError as error:
                yield _skipped(path, str(error), unreadable=path == given)
        for failure in unlisted:
            yield _skipped(Path(failure.filename), failure.strerror or "cannot be listed", unreadable=True)


def _walk(folder: Path, errors: list[OSError]) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders.sort()
        yield from (path for name in sorted(files) if (path := Path(parent, name)).is_file())
        if Path(parent).name == "infiniband":
            # In a live /sys each adapter is a link. Other links in /sys go round in circles.
            for name in folders:
                if Path(parent, name).is_symlink() and Path(parent, name, "ports").is_dir():
                    yield from _walk(Path(parent, name), errors)


def _place_in_tree(path: Path) -> tuple[Path, Format, str] | None:
    absolute = Path(os.path.abspath(path))
    for format_ in FORMATS:
        if format_.locate and (place := format_.locate(absolute)) and path.is_file():
            root = Path(place[0] if path.is_absolute() else os.path.relpath(place[0]))
            return root, format_, place[1]
    return None


def _read_tree(root: Path, format_: Format, files: dict[Path, str]) -> Iterator[Capture]:
    assert format_.parse_tree
    unread = Report()
    large: list[Path] = []

    def texts() -> Iterator[tuple[str, str, str]]:
        for path, name in files.items():
            try:
                head = list(islice(SavedFile(path), _HEAD_PIECES if format_.stream else None))
            except CollectionError as error:
                unread.warn(str(path), None, str(error))
                continue
            if format_.stream and len(head) == _HEAD_PIECES:
                large.append(path)
            else:
                yield name, "".join(head), str(path)

    report = format_.parse_tree(texts())
    report.extend(unread)
    if report.records or report.notices or not large:
        yield _recognised(root, format_, report)
    for path in large:
        file = SavedFile(path)
        file.limit = MAX_STREAM_BYTES
        yield from _streamed(root, format_, file, str(path))


def _read_file(path: Path, *, was_named: bool) -> Iterator[Capture]:
    file = SavedFile(path)
    pieces = iter(file)
    try:
        head = list(islice(pieces, _HEAD_PIECES))
        text = "".join(head)
        if len(head) == _HEAD_PIECES:
            if format_ := next((each for each in FORMATS if each.stream and each.recognises(text)), None):
                file.limit = MAX_STREAM_BYTES
                yield from _streamed(path, format_, chain(head, pieces), str(path))
                return
            text = "".join(chain(head, pieces))
        if format_ := next((each for each in FORMATS if each.recognises(text)), None):
            check_lines(text)
    except CollectionError as error:
        yield _skipped(path, str(error), unreadable=was_named)
        return
    if format_ and format_.stream:
        yield from _streamed(path, format_, [text], str(path))
    else:
        yield _recognised(path, format_, format_.parse(text, str(path))) if format_ else _benchmark_or_log(path, text)


def _streamed(path: Path, format_: Format, pieces: Iterable[str], file: str) -> Iterator[Capture]:
    assert format_.stream
    for host, report in format_.stream(pieces, file):
        capture = _recognised(path, format_, report)
        capture.device_path = path / host
        yield capture


def _benchmark_or_log(path: Path, text: str) -> Capture:
    if looks_like_benchmark(text):
        capture = _benchmark(path, text)
        # A log may only quote a benchmark.
        if capture.benchmark or not looks_like_log(text):
            return capture
    if looks_like_log(text):
        return Capture(path, "log", device_path=path, log=text, was_read=True)
    return _skipped(path, "not in a format that SpiderOps reads" if text.strip() else "is empty")


def _benchmark(path: Path, text: str) -> Capture:
    try:
        benchmark = parse_benchmark(text, str(path))
    except CollectionError as error:
        return _skipped(path, str(error))
    report = Report(notices=benchmark.notices)
    if not benchmark.results:
        return Capture(path, "benchmark", report)
    return Capture(path, "benchmark", report, was_read=True, benchmark=benchmark)


def _recognised(path: Path, format_: Format, report: Report) -> Capture:
    was_read = bool(report.records) or not report.notices
    if not report.records and not report.notices:
        report.warn(str(path), None, f"holds no {format_.name} values that SpiderOps reads")
    device_path = path.parent if format_.folder_is_device else path
    return Capture(path, format_.name, report, device_path, was_read=was_read)


def _skipped(path: Path, reason: str, *, unreadable: bool = False) -> Capture:
    capture = Capture(path, None, unreadable=unreadable)
    capture.report.warn(str(path), None, reason)
    return capture
