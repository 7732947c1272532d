"""The types of value that a site file holds."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from collectors.records import CollectionError
from collectors.text import excerpt, read_text
from spiderops.site._node_sets import expand_nodes as expand_nodes
from spiderops.times import parse_duration

_MAX_NODES_IN_ALL = 1_000_000
_MAX_SECRET_BYTES = 2**20


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _duration(value: Any) -> float:
    return parse_duration(str(value))


def _nodes(value: Any, info: ValidationInfo) -> tuple[str, ...]:
    context = {} if info.context is None else info.context
    if context.setdefault("nodes", 0) > _MAX_NODES_IN_ALL:
        raise ValueError(f"expected no more node sets, since those above pass the limit of {_MAX_NODES_IN_ALL:,} nodes")
    nodes = expand_nodes(value)
    context["nodes"] += len(nodes)
    return nodes


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    # Unlike Path's, it does not raise for a user who does not exist.
    path = Path((info.context or {}).get("folder", ""), os.path.expanduser(path))
    if not os.access(path, os.R_OK) or path.is_dir():
        raise ValueError(f"expected a readable file, but cannot read {path}")
    return path


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError, RecursionError):
        raise ValueError(f'expected a time zone such as "America/New_York", not {excerpt(name)}') from None
    return name


Duration = Annotated[float, BeforeValidator(_duration)]
Nodes = Annotated[tuple[str, ...], BeforeValidator(_nodes)]
#: Relative to the site file.
ExistingFile = Annotated[Path, AfterValidator(_existing_file)]
ZoneName = Annotated[str, AfterValidator(_zone)]


class Secret(Section):
    """Where a secret is. The secret itself is never in the site file, and never held here."""

    env: str | None = None
    file: ExistingFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_reference(cls, value: Any) -> Any:
        if not isinstance(value, dict) or len(value) != 1:
            raise ValueError('expected { env = "VARIABLE" } or { file = "PATH" }, not the secret itself')
        return value

    def read(self) -> str:
        if self.file:
            return _secret_in(self.file)
        if self.env not in os.environ:
            raise ValueError(f"expected the environment variable {self.env} to be set")
        return os.environ[str(self.env)]


def _secret_in(path: Path) -> str:
    """A decoder's own error would quote a part of the secret."""
    try:
        # Spaces stay, since a password may end in one.
        secret = "\n".join(line for line in read_text(path, _MAX_SECRET_BYTES).split("\n") if line.strip())
    except CollectionError as error:
        raise OSError(f"{path}: {error}") from None
    if "\n" in secret or "\N{REPLACEMENT CHARACTER}" in secret:
        raise ValueError(f"expected {path} to hold one line of UTF-8 text")
    return secret


def one_of(choices: Collection[str]) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}, not {value!r}")
        return value

    return AfterValidator(check)


Interval = Annotated[Duration, Field(ge=1)]
Port = Annotated[int, Field(ge=1, le=65535, strict=True)]
