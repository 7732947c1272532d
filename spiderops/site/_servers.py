"""The site file's `[[servers]]`, `[ssh]` and `[polling]`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from collectors.registry import SERVER_SOURCES
from spiderops.site._fields import ExistingFile, Interval, Nodes, Port, Secret, Section, one_of


class Ssh(Section):
    user: str | None = None
    port: Port | None = None
    key_file: ExistingFile | None = None
    passphrase: Secret | None = None
    known_hosts: ExistingFile | None = None
    config_file: ExistingFile | None = None
    sudo: bool = False


class ServerGroup(Section):
    nodes: Nodes
    transport: Literal["ssh", "local", "push"] = "ssh"
    sources: tuple[Annotated[str, one_of(SERVER_SOURCES)], ...] = tuple(
        name for name, source in SERVER_SOURCES.items() if source.by_default
    )
    interval: Interval | None = None
    #: Keys given here replace those of the site's `[ssh]`.
    ssh: Ssh = Ssh()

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
