"""Lustre's components.

ost, mdt  the target's name, whichever server has it
mgt       the first file system that it serves
"""

from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import (
    PART_OF,
    SERVED_BY,
    TARGET_KINDS,
    Description,
    node_description,
)

KINDS = (*TARGET_KINDS, "service", "job", "client")


def describe(record: Record, node: str) -> Description | None:
    if record.kind in TARGET_KINDS:
        return _target(record, node)
    if record.kind == "service" and "service" in record.id:
        links: dict[str, Description | None] = {PART_OF: node_description("host", node)}
        return Description("service", f"{node}/{record.id['service']}", record.id | {"host": node}, links)
    return None


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    return f"{key}-MGS" if kind == "mgt" else key


def _target(record: Record, node: str) -> Description | None:
    links: dict[str, Description | None] = {SERVED_BY: node_description("host", node)}
    if record.kind == "mgt":
        served = record.id.get("filesystems")
        return Description("mgt", served[0] if isinstance(served, list) else node, dict(record.id), links)
    if "filesystem" not in record.id:
        return None
    links[PART_OF] = Description("filesystem", str(record.id["filesystem"]), {}, tentative=True)
    return Description(record.kind, str(record.id["target"]), dict(record.id), links)
