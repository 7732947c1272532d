"""The entries of one `job_stats` all have the same lines, so many can be read at once, column by column.

That is about twice as fast as reading line by line, unless most lines are idle and can be passed over.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from operator import mul, truediv

from collectors.lustre._counters import PER_SECOND
from collectors.records import Value

_COUNTER = re.compile(
    r"(?P<start> *(?P<name>\w+): *\{ *samples:) *[0-9]+(?P<middle>, ?unit: *(?P<unit>\w+))"
    r"(?P<extremes>, min:[^,]+, max:[^,]+)?(?:(?P<sum>, ?sum:) *[0-9]+)?"
    r"(?:(?P<end> *\})|(?P<more>, (?:sumsq|hist):).*\})",
    re.ASCII,
)
_TIME = re.compile(r" *(?:snapshot|start|elapsed)_time")
_COUNT = " *+(0|[1-9][0-9]{0,19}+)"
_EXTREMES = ", min:[^,]{1,30}+, max:[^,]{1,30}+"
_MAX_LINES = 64


def value_names(name: str, unit: str) -> tuple[str, str, int]:
    """The names of a line's count and of its sum, and the sum's units in a second if it is a time."""
    operation = name.removesuffix("_bytes")
    if unit == "bytes" or operation != name:
        return f"{operation}_ops", f"{operation}_bytes", 0
    # `read` and `write` time the very requests that the byte lines count.
    ops_key = "" if name in ("read", "write") else f"{name}_ops"
    return (ops_key, f"{name}_seconds", PER_SECOND[unit]) if unit in PER_SECOND else (ops_key, "", 0)


class Layout:
    def __init__(self, pattern: str, counters: list[re.Match[str]]) -> None:
        self._entry = re.compile(pattern)
        self._counters = [(*value_names(each["name"], each["unit"]), bool(each["sum"])) for each in counters]

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Layout | None":
        """From the lines under one `job_id`. None if any is unusual."""
        pattern, counters = "\n- job_id:(.*+)", []
        for line in lines[:_MAX_LINES]:
            if found := _TIME.match(line):
                pattern += f"\n{found[0]}.*+"
            elif found := _COUNTER.fullmatch(line):
                counters.append(found)
                pattern += f"\n{re.escape(found['start'])}{_COUNT}{found['middle']}"
                pattern += _EXTREMES if found["extremes"] else ""
                pattern += found["sum"] + _COUNT if found["sum"] else ""
                pattern += re.escape(found["end"]) if found["end"] else rf"{found['more']}.*+(?<=\}})"
            else:
                return None
        is_plain = all(each["sum"] or "bytes" not in each[0] for each in counters)
        is_distinct = len({each["name"] for each in counters}) == len(counters)
        return cls(rf"{pattern}(?=\n- job_id:|\n?\Z)", counters) if counters and is_plain and is_distinct else None

    def read(self, text: str) -> Iterator[tuple[str, dict[str, Value]]] | None:
        """Each entry's id as it is printed, and its values. None unless the text is nothing but such entries."""
        parts, width = self._entry.split(f"\n{text}"), self._entry.groups + 1
        if any(map(str.strip, parts[::width])):
            return None
        columns = (map(int, parts[at::width]) for at in range(2, width))
        keys: list[str] = []
        amounts: list[Iterable[Value]] = []
        wanted: list[Iterable[int]] = []
        has_idle = False
        for ops_key, sum_key, per_second, has_sum in self._counters:
            counts = list(next(columns))
            sums: Iterable[float] = next(columns) if has_sum else ()
            # Bytes are told even where there were none.
            is_bytes = bool(sum_key and not per_second)
            if not all(counts):
                has_idle = has_idle or not is_bytes
                sums = map(mul, sums, map(bool, counts)) if is_bytes else sums
            sums = map(truediv, sums, repeat(per_second)) if per_second else sums
            for key, column in ((ops_key, counts), (sum_key if has_sum else "", sums)):
                if key:
                    keys.append(key)
                    amounts.append(column)
                    wanted.append(repeat(1) if is_bytes else counts)
        if not keys:
            return None
        pairs: Iterable[Iterable[tuple[str, Value]]] = map(zip, repeat(keys), zip(*amounts, strict=True))
        if has_idle:
            pairs = map(compress, pairs, zip(*wanted, strict=False))
        return zip(parts[1::width], map(dict, pairs), strict=True)
