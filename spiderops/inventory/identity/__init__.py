"""Which component a record is about, and what it says of that component's place.

Each subject's module lists the keys that it makes. They are stored, so they must never change.
"""

from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity import _arrays, _fabric, _hosts, _lustre
from spiderops.inventory.identity._description import (
    ADDRESS_OF,
    CABLED_TO,
    IN_SLOT,
    MAX_KEY_LENGTH,
    MEMBER_OF,
    OWNED_BY,
    PART_OF,
    SERVED_BY,
    STORED_ON,
    TARGET_KINDS,
    Description,
    node_description,
)

__all__ = [
    "ADDRESS_OF",
    "CABLED_TO",
    "IN_SLOT",
    "MEMBER_OF",
    "OWNED_BY",
    "PART_OF",
    "SERVED_BY",
    "STORED_ON",
    "TARGET_KINDS",
    "Description",
    "describe",
    "display_name",
    "goes_by_id",
    "node_description",
]

# Any other kind is a part of an array.
_DESCRIBE = {kind: subject.describe for subject in (_lustre, _fabric, _hosts) for kind in subject.KINDS}
_NAME = {kind: subject.name for subject in (_lustre, _fabric, _hosts) for kind in subject.KINDS}
_GO_BY_VALUES_TOO = frozenset(("array", *_fabric.KINDS, *_hosts.KINDS))


def describe(record: Record, node: str) -> Description | None:
    """None for a record that is not stored as a component."""
    if record.kind in ("job_run", "job_queue"):
        return None
    found: Description | None = _DESCRIBE.get(record.kind, _arrays.describe)(record, node)
    return found


def goes_by_id(kind: str) -> bool:
    """Whether `describe` never looks at the values of such a record."""
    return kind not in _GO_BY_VALUES_TOO


def display_name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    """Made from all that is known, so that a name improves when an inventory follows a bare mention."""
    return str(_NAME.get(kind, _arrays.name)(kind, key, attributes))[:MAX_KEY_LENGTH]
