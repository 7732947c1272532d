"""`job_stats`, read line by line: it looks like YAML but often is not."""

import re
from collections.abc import Iterator

from collectors.lustre._counters import Counter, operation_values
from collectors.lustre._parameters import Parameter
from collectors.records import Report, Value
from collectors.text import excerpt

_COUNTER = re.compile(
    r"\s*(?P<name>\w+):\s*\{\s*samples:\s*(?P<count>[0-9]{1,20}),\s*unit:\s*(?P<unit>\w+)"
    r"(?:,\s*min:\s*-?[0-9]+,\s*max:\s*-?[0-9]+,\s*sum:\s*(?P<sum>[0-9]{1,20}))?\s*(?:\}|,\s*(?:sumsq|hist):.*\})\s*"
)
_ESCAPE = re.compile(rb"\\x([0-9a-fA-F]{2})")


def job_values(parameter: Parameter, report: Report) -> dict[str, dict[str, Value]]:
    """Values by job id. Old releases print some different ids alike; those are added up."""
    jobs: dict[str, dict[str, Counter]] = {}
    counters: dict[str, Counter] | None = None
    for number, line in _unwrapped(parameter.lines):
        if line.lstrip().startswith("- job_id:"):
            counters = jobs.setdefault(_job_id(line.partition(":")[2].strip()), {})
        elif counters is not None and (found := _COUNTER.fullmatch(line)):
            earlier = counters.get(found["name"], Counter(0, "", None))
            total = int(found["sum"]) + (earlier.sum or 0) if found["sum"] else None
            counters[found["name"]] = Counter(int(found["count"]) + earlier.count, found["unit"], total)
        elif "samples" in line:
            report.warn(parameter.file, number, f"{parameter.name}: not a counter: {excerpt(line)}")
    return {job: _values(counters) for job, counters in jobs.items()}


def _unwrapped(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Output copied from a terminal has its long lines broken in two."""
    held: tuple[int, str] | None = None
    for number, line in lines:
        if held and "samples" not in line and "job_id" not in line:
            number, line = held[0], held[1] + line
        elif held:
            yield held
        held = (number, line) if "samples" in line and line.count("{") > line.count("}") else None
        if not held:
            yield number, line
    if held:
        yield held


def _values(counters: dict[str, Counter]) -> dict[str, Value]:
    values = operation_values(counters)
    if "open" in counters and "read_bytes" not in counters:
        # An MDT from before Data-on-MDT moves no data and prints no byte lines.
        values |= {"read_bytes": 0, "write_bytes": 0}
    return values


def _job_id(text: str) -> str:
    if len(text) < 2 or not (text.startswith('"') and text.endswith('"')):
        return text
    unescaped = _ESCAPE.sub(lambda found: bytes.fromhex(found[1].decode()), text[1:-1].encode())
    return unescaped.decode(errors="backslashreplace")
