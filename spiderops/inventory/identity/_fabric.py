"""The fabric's components.

port  adapter GUID and port number, else host, device and number
"""

from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import (
    PART_OF,
    Description,
    node_description,
)

KINDS = ("port",)


def describe(record: Record, node: str) -> Description | None:
    names = record.id | {"host": node}
    has_guid = str(names.get("guid", "")).strip("0:")
    key = f"{names['guid']}/{names['port']}" if has_guid else f"{node}/{names['device']}/{names['port']}"
    if record.values.get("state") == "ACTIVE":
        # Attributes are never removed, so this marks a port as one that should be up.
        names["seen_active"] = True
    return Description("port", key, names, {PART_OF: node_description("host", node)})


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    return "/".join(str(attributes.get(part)) for part in ("host", "device", "port"))
