"""Telling the tools apart by what they print."""

import re
from collections.abc import Callable

from collectors.benchmarks import _csv, _fio, _iokit, _ior, _xdd
from collectors.benchmarks._results import Benchmark
from collectors.records import CollectionError
from collectors.text import check_lines

_TOOLS: tuple[tuple[str, re.Pattern[str], Callable[[str, Benchmark], None]], ...] = (
    ("fio", _fio.SIGN, _fio.parse),
    ("IOR", _ior.JSON_SIGN, _ior.parse_json),
    ("IOR", _ior.TEXT_SIGN, _ior.parse_text),
    ("obdfilter-survey", _iokit.OBDFILTER_SIGN, _iokit.parse_sweep),
    ("sgpdd-survey", _iokit.SGPDD_SIGN, _iokit.parse_sweep),
    ("ost-survey", _iokit.OST_SURVEY_SIGN, _iokit.parse_ost_survey),
    ("XDD", _xdd.SIGN, _xdd.parse),
)
_HEAD = 2**18
_FIO_TEXT = re.compile(r"^fio-\d|^Run status group \d", re.M)


def looks_like_benchmark(text: str) -> bool:
    head = text[:_HEAD]
    return any(sign.search(head) for _, sign, _ in _TOOLS) or _csv.has_header(head)


def parse_benchmark(text: str, file: str) -> Benchmark:
    """Raises CollectionError if the text is in no known format."""
    if not text.strip():
        raise CollectionError("is empty")
    check_lines(text)
    tools = [(tool, parse) for tool, sign, parse in _TOOLS if sign.search(text)]
    if not tools and _FIO_TEXT.search(text):
        raise CollectionError("is fio's plain output; run fio with --output-format=json")
    benchmark = _parse(*tools[0], text, file) if tools else None
    # A table's title may well name the tool that its figures came from.
    if not benchmark or (not benchmark.results and _csv.has_header(text)):
        try:
            return _parse("CSV", _csv.parse, text, file)
        except CollectionError as error:
            if _csv.has_header(text):
                raise
            raise CollectionError(f"is not the output of a known benchmark, and as CSV: {error}") from error
    for other in dict.fromkeys(tool for tool, _ in tools if tool != benchmark.tool):
        benchmark.warn(None, f"was read as {benchmark.tool} output; put its {other} output in a file of its own")
    return benchmark


def _parse(tool: str, parse: Callable[[str, Benchmark], None], text: str, file: str) -> Benchmark:
    benchmark = Benchmark(file, tool)
    parse(text, benchmark)
    if not benchmark.results and not benchmark.notices:
        benchmark.warn(None, f"holds no {tool} results")
    return benchmark
