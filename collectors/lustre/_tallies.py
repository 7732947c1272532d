"""Jobs, clients and quota owners are too many for a record each, so a poll gives tables of them.

A `tally` record is one table. Its id has the table's name, and the target or file system that it is of, if it is not
of the whole server. Each of its `rows` is the numbers that `columns` names and then a name, parted by spaces.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from collectors.lustre._counters import OPERATION_KINDS, total_operations
from collectors.records import Record, Value

_MAX_ROWS = 250_000
_ACTIVITY = ["read_bytes", "write_bytes", "ops"]
_OPERATIONS = {"read_ops": ("read",), "write_ops": ("write",), **OPERATION_KINDS}
_JOB_COLUMNS = [*_ACTIVITY, *_OPERATIONS]
_PLACES = {f"{name}_ops": _JOB_COLUMNS.index(column) for column, names in _OPERATIONS.items() for name in names}


class Tallies:
    def __init__(self) -> None:
        #: By the table's name, what it is of, and that one's name.
        self._tables: dict[tuple[str, str, str], dict[str, list[int]]] = defaultdict(dict)
        self._columns: dict[str, list[str]] = {"jobs": _JOB_COLUMNS, "clients": _ACTIVITY}
        self._epochs: dict[str, str | None] = {}

    def expect_jobs(self, target: str) -> None:
        """An empty table is news too: the jobs in the next one have only just begun."""
        self._tables.setdefault(("jobs", "target", target), {})

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            names, values = record.id, record.values
            if record.kind == "job" and "target" in names and "incomplete" not in values:
                if amounts := _job_amounts(values):
                    self._tables["jobs", "target", str(names["target"])][str(names["job"])[:200]] = amounts
            elif record.kind == "export" and "target" not in names:
                self._epochs["clients"] = record.epoch
                if "open_ops" in values and not self._tables["clients", "", ""]:
                    self._columns["clients"] = [*_ACTIVITY, *OPERATION_KINDS]
                self._put(("clients", "", ""), names["nid"], values)
            elif record.kind == "quota" and "target" in names:
                self._columns[table := f"{names['type']}_usage"] = ["used_bytes", "used_inodes"]
                if any(values.values()):
                    self._put((table, "target", str(names["target"])), names["owner"], values)
            elif record.kind == "quota_limit" and "filesystem" in names:
                self._add_limits(names, values)

    def records(self, source: str, *, is_whole: bool) -> list[Record]:
        """`whole` says that a name without a row has nothing to its account."""
        records = []
        for (table, kind, name), rows in self._tables.items():
            kept = _heaviest(rows) if len(rows) > _MAX_ROWS else rows
            values: dict[str, Value] = {"columns": self._columns[table], "whole": is_whole and kept is rows}
            values["rows"] = [f"{' '.join(map(str, amounts))} {each}" for each, amounts in kept.items()]
            names: dict[str, Value] = {"table": table, kind: name} if kind else {"table": table}
            records.append(Record("tally", source, names, values, epoch=self._epochs.get(table)))
        return records

    def _add_limits(self, names: dict[str, Value], values: dict[str, Value]) -> None:
        of, unit = ("filesystem", str(names["filesystem"])), "bytes" if "hard_bytes" in values else "inodes"
        if "pool" not in names:
            self._columns[table := f"{names['type']}_{unit}_limits"] = [f"hard_{unit}", f"soft_{unit}"]
            self._put((table, *of), names["owner"], values)
        if unit == "bytes":
            # An empty table replaces that of a pool that has been destroyed.
            self._columns[table := f"{names['type']}_pool_limits"] = ["hard_bytes", "soft_bytes", "granted_bytes"]
            self._tables.setdefault((table, *of), {})
            if "pool" in names and (values.get("hard_bytes") or values.get("soft_bytes")):
                self._put((table, *of), f"{names['owner']} {names['pool']}", values)

    def _put(self, key: tuple[str, str, str], name: Value, values: dict[str, Value]) -> None:
        columns = self._columns[key[0]]
        amounts = [amount for column in columns if isinstance(amount := values.get(column), int)]
        if len(amounts) == len(columns):
            self._tables[key][str(name)[:200]] = amounts


def _job_amounts(values: dict[str, Value]) -> list[int] | None:
    read, written = values.get("read_bytes"), values.get("write_bytes")
    if not (isinstance(read, int) and isinstance(written, int)):
        return None
    amounts = [read, written, total_operations(values)] + [0] * len(_OPERATIONS)
    for name, value in values.items():
        if (place := _PLACES.get(name)) and isinstance(value, int):
            amounts[place] += value
    return amounts


def _heaviest(rows: dict[str, list[int]]) -> dict[str, list[int]]:
    """By their largest share of any column."""
    totals = [sum(column) or 1 for column in zip(*rows.values(), strict=True)]
    return dict(heapq.nlargest(_MAX_ROWS, rows.items(), key=lambda row: max(map(int.__truediv__, row[1], totals))))
