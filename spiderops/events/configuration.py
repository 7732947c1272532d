"""What the site file says about logs and their correlation. It needs no database."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from collectors.logs import Catalogue, MessageKind
from collectors.records import CollectionError, Notice
from collectors.tables import Table, open_lines
from collectors.text import excerpt
from spiderops.events.correlation import Settings, Topology
from spiderops.site import Site, SiteError

__all__ = ["catalogue_of", "settings_of", "topology_of"]

_MAX_NAMES = 5_000_000
_AXES = ("x", "y", "z")
#: Any other column is a family of groups, and hosts that share a remark share no fault.
_FOR_PEOPLE = ("", "comment", "comments", "note", "notes", "remark", "remarks", "description")
_ALIASES = {"node": "host", "hostname": "host", "name": "host", "nids": "nid", "targets": "target"}
_ALIASES |= {f"{family}s": family for family in ("router", "job", "array")} | {"switches": "switch"}


def catalogue_of(site: Site) -> Catalogue:
    return Catalogue(MessageKind(**kind.model_dump()) for kind in site.syslog.kinds)


def settings_of(site: Site) -> Settings:
    return Settings(window=site.correlation.window, quiet=site.correlation.quiet, flood=site.correlation.flood)


def spellings(hosts: set[str]) -> dict[str, str]:
    """Syslog may give the short name where the site has the full one. An address has no short name."""
    short = {name.partition(".")[0]: name for name in sorted(hosts) if not name[0].isdigit()}
    return short | {name: name for name in hosts}


def topology_of(site: Site, warn: Callable[[Notice], object]) -> Topology:
    """Raises SiteError if the nodes file cannot be read at all."""
    nodes = _Nodes()
    for family, named in site.topology.groups.items():
        for name, members in named.items():
            nodes.groups[family][name].update(members)
    if path := site.topology.nodes_file:
        try:
            for notice in nodes.read(path, site.topology.torus):
                warn(notice)
        except CollectionError as error:
            raise SiteError(f"{path}: {error}") from error
    listed = {node for group in site.servers for node in group.nodes}
    listed.update(nodes.hosts.values(), *(members for named in nodes.groups.values() for members in named.values()))
    return Topology(
        hosts=spellings(listed) | nodes.hosts,
        servers=nodes.servers,
        groups={family: dict(named) for family, named in nodes.groups.items()},
        coordinates=nodes.coordinates,
        torus=site.topology.torus,
    )


class _Nodes:
    def __init__(self) -> None:
        self.hosts: dict[str, str] = {}
        self.servers: dict[str, str] = {}
        self.groups: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.coordinates: dict[str, list[int]] = {}

    def read(self, path: Path, torus: tuple[int, ...]) -> list[Notice]:
        table = Table(open_lines(path), str(path), ["host"], _ALIASES)
        axes = [axis for axis in _AXES if axis in table.columns]
        if torus and axes and len(torus) != len(axes):
            raise CollectionError(f"has {len(axes)} coordinates, but topology.torus has {len(torus)} sizes")
        names = 0
        for number, cells in table.rows():
            row = {name: cells[at].strip() for name, at in table.columns.items() if name not in _FOR_PEOPLE}
            host, place = row.pop("host"), [row.pop(axis) for axis in axes]
            if not host:
                table.warn(number, "names no host")
                continue
            if host.lower() in ("total", "sum"):
                table.warn(number, f"{excerpt(host)} is taken for a summary, not a host")
                continue
            self.hosts[host] = host
            if coordinates := _coordinates(place, table):
                self.coordinates[host] = coordinates
            elif any(place):
                table.warn(number, f"expected whole numbers as coordinates, not {excerpt(' '.join(place))}")
            for column, cell in row.items():
                for value in filter(None, re.split(r"[\s,;]+", cell)):
                    names += 1
                    if column == "nid":
                        self.hosts[value] = host
                    elif column == "target":
                        self.servers[value] = host
                    else:
                        self.groups[column][value].add(host)
            if len(self.hosts) + names > _MAX_NAMES:
                raise CollectionError(f"line {number}: past the limit of {_MAX_NAMES:,} names")
        return table.notices


def _coordinates(cells: list[str], table: Table) -> list[int]:
    """None at all unless each is whole. Spreadsheets write 3 as `3.0`."""
    try:
        numbers = [table.number(each) for each in cells]
    except ValueError:
        return []
    whole = [int(each) for each in numbers if each is not None and each.is_integer() and 0 <= each < 10**6]
    return whole if len(whole) == len(cells) else []
