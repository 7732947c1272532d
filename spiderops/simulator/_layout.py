"""What a simulated site is made of. Its addresses are only text, and are never contacted."""

from dataclasses import dataclass
from functools import cached_property

FILESYSTEMS = ("atlas1", "atlas2")
DISKS_PER_GROUP = 10
#: With five enclosures, each holds two members of every RAID group.
ENCLOSURES = 5
DISK_MODEL = "ST4000NM0043"
MDS_SERVICES = ("mdt", "mdt_readpage")
OSS_SERVICES = ("ost", "ost_io")


@dataclass(frozen=True)
class Layout:
    """OST number n is on RAID group n and volume n. Hosts are numbered OSS first, then MDS, then routers."""

    name: str
    array_count: int
    groups_per_array: int
    oss_per_array: int
    router_count: int
    client_count: int
    #: About how many run at a time.
    job_count: int = 60

    @property
    def ost_count(self) -> int:
        return self.array_count * self.groups_per_array

    @property
    def disk_count(self) -> int:
        return self.ost_count * DISKS_PER_GROUP

    @property
    def first_sfa(self) -> int:
        """The last quarter of the arrays are DDN SFAs, and the others E-Series."""
        return self.array_count - self.array_count // 4

    @cached_property
    def arrays(self) -> list[str]:
        return _numbered("ef", self.array_count)

    @cached_property
    def oss(self) -> list[str]:
        return _numbered("oss", self.array_count * self.oss_per_array)

    @cached_property
    def servers(self) -> list[str]:
        return [*self.oss, *_numbered("mds", len(FILESYSTEMS))]

    @cached_property
    def routers(self) -> list[str]:
        return _numbered("rtr", self.router_count)

    @cached_property
    def hosts(self) -> list[str]:
        return [*self.servers, *self.routers]

    @cached_property
    def targets(self) -> list[str]:
        """OSTs, then MDTs."""
        each = self.ost_count // len(FILESYSTEMS)
        osts = [f"{filesystem}-OST{index:04x}" for filesystem in FILESYSTEMS for index in range(each)]
        return [*osts, *(f"{filesystem}-MDT0000" for filesystem in FILESYSTEMS)]

    @cached_property
    def homes(self) -> list[int]:
        """The host that each target is normally on. Its partner is `host ^ 1`."""
        per_oss = self.groups_per_array // self.oss_per_array
        return [ost // per_oss for ost in range(self.ost_count)] + [len(self.oss) + n for n in range(len(FILESYSTEMS))]

    @cached_property
    def serials(self) -> list[str]:
        return [f"ZSIM{disk * 7919 % 1_000_003:07}" for disk in range(self.disk_count)]

    @cached_property
    def enclosures(self) -> list[str]:
        return [f"{array}/tray{tray + 1}" for array in self.arrays for tray in range(ENCLOSURES)]

    @cached_property
    def controllers(self) -> list[str]:
        """A controller's partner is `controller ^ 1`."""
        return [f"{array}/{label}" for array in self.arrays for label in "AB"]

    def services(self, host: int) -> tuple[str, ...]:
        return OSS_SERVICES if host < len(self.oss) else MDS_SERVICES


def nid(host: int) -> str:
    return f"10.36.{host // 250}.{host % 250 + 1}@o2ib"


def guid(host: int) -> str:
    return f"0002:c903:00a0:{host:04x}"


def disk_wwn(disk: int) -> str:
    return f"5000C500A{disk:07X}"


def group_wwn(group: int) -> str:
    return f"600A098000A1{group:020X}"


def volume_wwn(ost: int) -> str:
    return f"600A098000B2{ost:020X}"


def controller_reference(side: int) -> str:
    return f"07{side + 1:022}"


def device_alias(target: str) -> str:
    return target.lower().replace("-", "_")


def path_device(minor: int, side: int) -> str:
    """The kernel's name and numbers for one path of a multipath map: sda is 8:0, and sdq is 65:0."""
    index = 1 + 2 * minor + side
    letters = (chr(96 + index // 26) if index >= 26 else "") + chr(97 + index % 26)
    return f"sd{letters} {8 if index < 16 else 64 + index // 16}:{index % 16 * 16}"


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


LAYOUTS = {
    "small": Layout("small", array_count=4, groups_per_array=12, oss_per_array=2, router_count=4, client_count=200),
    "spider2": Layout(
        "spider2",
        array_count=36,
        groups_per_array=56,
        oss_per_array=8,
        router_count=440,
        client_count=18_688,
        job_count=1000,
    ),
}
