"""The tables that a poll would have given, from the records of a saved capture."""

import re
from collections import Counter, defaultdict

from collectors.lustre._counters import OPERATION_KINDS, total_operations
from collectors.lustre._node import SOURCE
from collectors.lustre._tallies import Tallies
from collectors.records import Record, Report

_BYTES = ("read_bytes", "write_bytes")
_MDT = re.compile(r"MDT[0-9a-f]{4}$")


def tally_capture(report: Report) -> list[Record]:
    """A `tally` record for the jobs and quota of each target in one server's capture, and one for its clients."""
    tallies = Tallies()
    tallies.add(report.records)
    tallies.add(_client_sums(report.records))
    return tallies.records(SOURCE, is_whole=not report.notices)


def _client_sums(records: list[Record]) -> list[Record]:
    """What the poll's filter works out on the server."""
    exports = {
        (str(each.id["target"]), str(each.id["nid"])): each.values
        for each in records
        if each.kind == "export" and each.id.get("target", "MGS") not in ("MGS", "?")
    }
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    kinds = OPERATION_KINDS if any(_MDT.search(target) for target, _ in exports) else {}
    for (target, nid), values in exports.items():
        sums[nid].update({name: amount for name in _BYTES if isinstance(amount := values.get(name, 0), int)})
        sums[nid]["ops"] += total_operations(values)
        for kind, names in kinds.items():
            counts = [values.get(f"{name}_ops") for name in names] if _MDT.search(target) else []
            sums[nid][kind] += sum(each for each in counts if isinstance(each, int))
    targets = " ".join(sorted({target for target, _ in exports}))
    return [Record("export", SOURCE, {"nid": nid}, dict(amounts), epoch=targets) for nid, amounts in sums.items()]
