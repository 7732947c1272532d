"""Lustre's components.

ost, mdt    the target's name, whichever server has it
mgt         the first file system that it serves
filesystem  its name
service     host and service
client      host and file system, since the name of a mount changes each time
probe       host and MDT
lnet        host
nid         the NID
"""

import re
from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import (
    ADDRESS_OF,
    PART_OF,
    SERVED_BY,
    TARGET_KINDS,
    Description,
    node_description,
)

# Too many to be components. Polls give their sums, and tallies of them.
_NOT_STORED = (
    "job",
    "export",
    "quota",
    "mount",
    "quota_limit",
    "import",
    "route",
    "peer",
    "histogram",
    "changelog_reader",
    "lustre_device",
)
KINDS = (*TARGET_KINDS, "filesystem", "service", "client", "probe", "lnet", "nid", "tally", *_NOT_STORED)

_TARGET = re.compile(r"(?P<filesystem>.+)-(?P<kind>OST|MDT)(?P<index>[0-9a-f]{4})")


def describe(record: Record, node: str) -> Description | None:
    if record.kind in TARGET_KINDS:
        return _target(record, node)
    names, host = record.id | {"host": node}, node_description("host", node)
    match record.kind:
        case "service" if "service" in names:
            return Description("service", f"{node}/{names['service']}", names, {PART_OF: host})
        case "client":
            return Description("client", f"{node}/{names['filesystem']}", names, {PART_OF: host})
        case "probe":
            return Description("probe", f"{node}/probe/{names['target']}", names, {PART_OF: host})
        case "lnet":
            return Description("lnet", node, names, {PART_OF: host})
        case "nid" if names["nid"] != "0@lo":
            return Description("nid", str(names["nid"]), dict(record.id), {ADDRESS_OF: host})
        case "filesystem" if "filesystem" in names:
            return _filesystem(names)
        case "tally":
            return _tallied(record, host)
    return None


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    return {"mgt": f"{key}-MGS", "lnet": f"{key}/lnet"}.get(kind, key)


def _filesystem(names: Mapping[str, Value]) -> Description:
    return Description("filesystem", str(names["filesystem"]), {}, tentative=True)


def _target(record: Record, node: str) -> Description | None:
    # Only the frequent poll tells where a target is. A slower one may be behind, and a client does not know.
    host = node_description("host", node)
    links: dict[str, Description | None] = {SERVED_BY: host} if record.source == "lustre" else {}
    if record.kind == "mgt":
        served = record.id.get("filesystems")
        return Description("mgt", served[0] if isinstance(served, list) else node, dict(record.id), links)
    if "filesystem" not in record.id:
        return None
    links[PART_OF] = _filesystem(record.id)
    return Description(record.kind, str(record.id["target"]), dict(record.id), links)


def _tallied(record: Record, host: Description) -> Description | None:
    """What a table is of. It names the server too, which gets the sums."""
    if "filesystem" in record.id:
        return Description("filesystem", str(record.id["filesystem"]), {}, children=[host])
    if "target" not in record.id:
        return host
    found = _TARGET.fullmatch(str(record.id["target"]))
    # With its file system from the start, since the stored sums go by the first target of each.
    names: dict[str, Value] = {"filesystem": found["filesystem"]} if found else {}
    return Description(found["kind"].lower(), found[0], names, children=[host]) if found else None
