"""What a judgement is made from: the last known state, as plain data. None always means unknown."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    name: str
    mounted: bool | None = True
    #: Lustre's `recovery_status`.
    recovery: str | None = "COMPLETE"


@dataclass(frozen=True)
class Disk:
    #: Serial numbers can repeat between vendors, so names do not tell disks apart.
    id: int
    name: str
    enclosure: str | None
    #: The array's own word, or `missing`.
    status: str | None = "optimal"
    path_lost: bool | None = False
    failure_predicted: bool = False
    spare: bool = False
    #: It joined its group lately, so it may be the one that is being rebuilt.
    is_new: bool = False


@dataclass(frozen=True)
class Volume:
    name: str
    level: str | None = "raid6"
    #: The controller that owns it now.
    owner: str | None = None
    action: str | None = "none"
    write_cache: bool | None = True
    cache_mirrored: bool | None = True
    targets: tuple[Target, ...] = ()


@dataclass(frozen=True)
class Group:
    name: str
    level: str | None
    members: tuple[Disk, ...]
    volumes: tuple[Volume, ...] = ()
    status: str | None = "optimal"
    rebuilding: bool = False
    is_pool: bool = False
    #: How many members it had when first seen. A disk that fails may stop naming its group.
    width: int = 0
    #: How many more members it can lose, by its own word.
    redundancy: int | None = None
    #: How many members it should have, by its own word. A failed disk and its spare share one of these places.
    places: int | None = None

    @property
    def targets(self) -> list[Target]:
        return [target for volume in self.volumes for target in volume.targets]


@dataclass(frozen=True)
class Enclosure:
    name: str
    path_lost: bool | None = False
    holds_controllers: bool | None = False


@dataclass(frozen=True)
class Controller:
    name: str
    #: The array's own word, or `missing` or `inactive`.
    status: str | None = "optimal"


@dataclass(frozen=True)
class Array:
    name: str
    controllers: tuple[Controller, ...] = ()
    enclosures: tuple[Enclosure, ...] = ()
    groups: tuple[Group, ...] = ()
    #: Spares and unassigned disks.
    other_disks: tuple[Disk, ...] = ()
    #: Why this state cannot be relied on. Empty if it can.
    doubt: str = ""


@dataclass(frozen=True)
class Server:
    name: str
    #: Lustre's `health_check`, or `missing` if Lustre has stopped.
    health: str | None = "healthy"
    #: The state of each InfiniBand port that has ever been up.
    ports: Mapping[str, str | None] = field(default_factory=dict)
    uses_infiniband: bool = False
    #: Those that it has, and those that it had last and that are mounted nowhere.
    targets: tuple[Target, ...] = ()
    #: For targets of other servers, whether it sees their volumes. Left out where that cannot be told.
    sees: Mapping[str, bool | None] = field(default_factory=dict)
    #: Why this state cannot be relied on. Empty if it can.
    doubt: str = ""


@dataclass(frozen=True)
class Failover:
    """A server, and all that its going offline touches."""

    server: Server
    #: For each of its targets, the servers that may take it over.
    takers: Mapping[str, tuple[Server, ...]] = field(default_factory=dict)
    #: The servers whose targets it may have to take over.
    covers: tuple[Server, ...] = ()
    #: Those that hold its targets.
    arrays: tuple[Array, ...] = ()
