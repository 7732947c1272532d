"""What a server counts for each client."""

import re

from collectors.lustre._counters import OPERATION_KINDS, operation_values, read_counters
from collectors.lustre._node import SOURCE, Node
from collectors.lustre._parameters import TARGET, Parameter
from collectors.records import Record, Value

_SUMS = re.compile(r"(\S+@\w+) ([0-9]{1,24}) ([0-9]{1,24}) ([0-9]{1,24})((?: [0-9]{1,24}){8})?")
# Such as `fs-MDT0000-lwp-OST0000_UUID` and `fs-MDT0001-mdtlov_UUID`.
_SERVER_UUID = re.compile(r"-(?:MDT|OST)[0-9a-f]{4}")


def read_export(node: Node, parameter: Parameter, layer: str, target: str, nid: str, leaf: str) -> None:
    if leaf == "uuid":
        # An OST's count would fall as idle clients disconnect.
        if layer == "mdt":
            uuids = (line.strip() for _, line in parameter.lines)
            node.clients[target].update(uuid for uuid in uuids if not _SERVER_UUID.search(uuid))
    elif node.is_first(("export", target, nid)):
        file = read_counters(parameter, node.report)
        values: dict[str, Value] = {name: 0 for name in ("read_bytes", "write_bytes") if file.is_zero(name)}
        values |= operation_values(file.counters)
        names: dict[str, Value] = {"target": target, "nid": nid}
        node.report.records.append(Record("export", SOURCE, names, values, file.clock, file.epoch))


def read_sums(node: Node, parameter: Parameter) -> None:
    """What the poll's own filter prints: the server's targets, then each client's sums over them."""
    targets = " ".join(sorted(line for _, line in parameter.lines if re.fullmatch(TARGET, line)))
    for row in parameter.lines:
        is_cut = parameter.ends_abruptly and row is parameter.lines[-1]
        if (found := _SUMS.fullmatch(row[1])) and not is_cut:
            values: dict[str, Value] = {"read_bytes": int(found[2]), "write_bytes": int(found[3]), "ops": int(found[4])}
            values |= zip(OPERATION_KINDS, map(int, (found[5] or "").split()), strict=False)
            # Sums over other targets cannot be compared with these.
            node.report.records.append(Record("export", SOURCE, {"nid": found[1]}, values, epoch=targets))
        elif not re.fullmatch(TARGET, row[1]):
            node.warn(parameter, row, "not a client's sums")


def count_clients(node: Node) -> None:
    for target, uuids in node.clients.items():
        node.target(target, "mdt").values["clients"] = len(uuids)
