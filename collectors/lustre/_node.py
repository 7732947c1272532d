"""The records of one Lustre node, while its parameters are read."""

import re
from collections import defaultdict
from collections.abc import Iterable

from collectors.lustre._parameters import Parameter, Row
from collectors.records import Record, Report, Value
from collectors.text import count, excerpt

SOURCE = "lustre"

_TARGET_NAME = re.compile(r"(?:(?P<filesystem>.+)-)?(?P<kind>OST|MDT)(?P<index>[0-9a-f]{4})")


class Node:
    def __init__(self) -> None:
        #: Has the warnings, and the records to which no later parameter can add.
        self.report = Report()
        self.records: dict[tuple[str, ...], Record] = {}
        #: The UUIDs of each MDT's clients.
        self.clients: dict[str, set[str]] = defaultdict(set)
        self._seen: set[tuple[str, ...]] = set()
        self._targets: dict[tuple[str, str], Record] = {}

    def is_first(self, key: tuple[str, ...]) -> bool:
        """Links and several roots make one file appear under several names."""
        is_first = key not in self._seen
        self._seen.add(key)
        return is_first

    def record(self, kind: str, names: dict[str, Value], source: str = SOURCE) -> Record:
        key = (kind, source, *map(str, names.values()))
        if key not in self.records:
            self.records[key] = Record(kind, source, {name: each for name, each in names.items() if each != "?"})
        return self.records[key]

    def of_kind(self, kind: str) -> list[Record]:
        return [record for record in self.records.values() if record.kind == kind]

    def target(self, target: str, layer: str = "", source: str = SOURCE) -> Record:
        if known := self._targets.get((target, source)):
            return known
        if target == "MGS":
            return self.record("mgt", {"target": target})
        found = _TARGET_NAME.fullmatch(target)
        if not found:
            return self.record("mdt" if layer == "mdt" else "ost", {})
        names: dict[str, Value] = {"target": target, "index": int(found["index"], 16)}
        if found["filesystem"]:
            names["filesystem"] = found["filesystem"]
        record = self._targets[target, source] = self.record(found["kind"].lower(), names, source)
        return record

    def add_number(self, record: Record, key: str, parameter: Parameter, factor: int = 1) -> None:
        number = count(parameter.text)
        if number is None:
            self.warn(parameter, parameter.lines[0], "not a count")
            return
        record.values[key] = number * factor
        if len(parameter.lines) > 1:
            self.warn(parameter, parameter.lines[1], "more than a count")

    def warn(self, parameter: Parameter, row: Row, cause: str) -> None:
        self.report.warn(parameter.file, row[0], f"{parameter.name[:200]}: {cause}: {excerpt(row[1])}")


def add_names(values: dict[str, Value], key: str, names: Iterable[str]) -> None:
    known = values.get(key)
    values[key] = sorted({*names, *(known if isinstance(known, list) else ())})


def numbers(records: Iterable[Record], key: str) -> list[float]:
    return [value for record in records if isinstance(value := record.values.get(key), int | float)]
