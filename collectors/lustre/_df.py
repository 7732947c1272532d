"""`lfs df` and `lfs df -i`: a client's view of the targets."""

import re

from collectors.lustre._node import Node
from collectors.lustre._parameters import TARGET, Parameter
from collectors.records import Value

#: Not `lustre`, since it does not tell where a target is mounted.
SOURCE = "lfs-df"

_AMOUNT = r"\s+([0-9]{1,20}(?:\.[0-9]{1,3})?[KMGTPE]?)"
_ROW = re.compile(
    rf"(?:({TARGET})_UUID|filesystem[ _]summary:){_AMOUNT}{_AMOUNT}{_AMOUNT}\s+(?:[0-9]+%|-)\s+(/\S*)(?: +([A-Za-z]+))?"
)
_ABSENT = re.compile(rf"({TARGET}|(?:OST|MDT)[0-9a-f]{{4}})(?:_UUID)?\s*: (.+)")
_FLAGS = {"D": "degraded", "R": "read_only", "N": "no_create", "S": "no_space", "I": "no_inodes"}


def read_df(node: Node, parameter: Parameter) -> None:
    keys, factor, filesystem = ("total_bytes", "used_bytes", "available_bytes"), 1024, ""
    for row in parameter.lines:
        line = row[1].strip()
        if line.startswith("UUID "):
            unit = "inodes" if "Inodes" in line else "bytes"
            keys = (f"total_{unit}", f"used_{unit}", "free_inodes" if unit == "inodes" else "available_bytes")
            factor = 1024 if "1K-blocks" in line else 1
        elif found := _ROW.fullmatch(line):
            target, *amounts, mount, flags = found.groups()
            values: dict[str, Value] = {key: _amount(each, factor) for key, each in zip(keys, amounts, strict=True)}
            values |= {name: 1 for flag, name in _FLAGS.items() if flag in (flags or "")}
            if target:
                filesystem = target.rpartition("-")[0]
                node.target(target, source=SOURCE).values |= values
            else:
                node.record("filesystem", {"filesystem": filesystem or "?", "mount": mount}, SOURCE).values |= values
                filesystem = ""
        elif found := _ABSENT.fullmatch(line):
            target = found[1] if "-" in found[1] or not filesystem else f"{filesystem}-{found[1]}"
            node.target(target, source=SOURCE).values["state"] = found[2][:100]
        else:
            node.warn(parameter, row, "not a target's row")


def _amount(text: str, factor: int) -> int:
    """With `-h` the amounts are rounded, and in powers of 1024."""
    if text[-1] in "KMGTPE":
        return int(float(text[:-1]) * (1 << 10 * ("KMGTPE".index(text[-1]) + 1)))
    return int(text) * factor if text.isdigit() else int(float(text) * factor)
