"""The site file's `[[servers]]`, `[ssh]` and `[polling]`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from collectors.probe import PROBE, probe_source
from collectors.registry import SERVER_SOURCES
from collectors.sources import ServerSource
from spiderops.site._fields import ExistingFile, Interval, Nodes, Port, Secret, Section, one_of


class Ssh(Section):
    user: str | None = None
    port: Port | None = None
    key_file: ExistingFile | None = None
    passphrase: Secret | None = None
    known_hosts: ExistingFile | None = None
    config_file: ExistingFile | None = None
    sudo: bool = False


def _directories(given: dict[str, str]) -> dict[str, str]:
    for target, path in given.items():
        if not re.fullmatch(r"[\w-]{1,64}-MDT[0-9a-f]{4}", target, re.ASCII):
            raise ValueError(f"expected the name of an MDT such as atlas1-MDT0000, not {target!r}")
        # A login shell of csh would expand `!`, even in quotes.
        if not path.startswith("/") or not path.isprintable() or "!" in path:
            raise ValueError(f"expected an absolute path without `!`, not {path!r}")
    return given


class Probe(Section):
    #: For each MDT, a large directory on it, as the client sees it.
    directories: Annotated[dict[str, str], Field(min_length=1, max_length=64), AfterValidator(_directories)]
    #: How many of its files get a `stat`.
    stats: Annotated[int, Field(ge=0, le=200)] = 20
    hang_after: Annotated[Interval, Field(le=120)] = 30


class ServerGroup(Section):
    nodes: Nodes
    transport: Literal["ssh", "local", "push"] = "ssh"
    sources: tuple[Annotated[str, one_of(SERVER_SOURCES)], ...] = tuple(
        name for name, source in SERVER_SOURCES.items() if source.by_default
    )
    interval: Interval | None = None
    #: Keys given here replace those of the site's `[ssh]`.
    ssh: Ssh = Ssh()
    probe: Probe | None = None

    def source(self, name: str) -> ServerSource:
        """With this group's settings."""
        if name == PROBE and self.probe:
            return probe_source(self.probe.directories, stats=self.probe.stats, hang_after=self.probe.hang_after)
        return SERVER_SOURCES[name]

    @model_validator(mode="before")
    @classmethod
    def _directories_turn_the_probe_on(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("probe"):
            sources = given.get("sources", cls.model_fields["sources"].default)
            if isinstance(sources, list | tuple) and PROBE not in sources:
                return given | {"sources": (*sources, PROBE)}
        return given

    @model_validator(mode="after")
    def _local_is_one_node(self) -> Self:
        if self.transport == "local" and len(self.nodes) > 1:
            raise ValueError('expected one node with transport = "local": the name of this machine')
        return self


class Polling(Section):
    interval: Interval = 10
    disk_interval: Interval = 60
    timeout: Interval = 20
    ping: bool = True
    #: By the name of a source on servers.
    intervals: dict[Annotated[str, one_of(SERVER_SOURCES)], Interval] = Field(default_factory=dict)
