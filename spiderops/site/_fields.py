"""The types of value that a site file holds."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from spiderops.times import parse_duration

MAX_NODES = 50_000


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _duration(value: Any) -> float:
    return parse_duration(str(value))


def expand_nodes(value: Any) -> tuple[str, ...]:
    patterns = value if isinstance(value, list) else [value]
    expected = f'expected a node set such as "oss[001-288]", not {value!r}'
    if not all(isinstance(pattern, str) and pattern.strip() for pattern in patterns) or not patterns:
        raise ValueError(expected)
    too_many = f"expected at most {MAX_NODES:,} nodes"
    # ClusterShell expands a range as it parses it.
    ranges = re.findall(r"(?<=[\[,])([0-9]{1,30})-([0-9]{1,30})", ",".join(patterns))
    if any(int(last) - int(first) > MAX_NODES for first, last in ranges):
        raise ValueError(too_many)
    try:
        nodes = NodeSet(",".join(patterns), resolver=RESOLVER_NOGROUP)
    except NodeSetException as error:
        raise ValueError(f"{expected}: {error}") from None
    if len(nodes) > MAX_NODES:
        raise ValueError(too_many)
    if not nodes or not all(re.fullmatch(r"[\w:][\w.:-]*", node) for node in nodes):
        raise ValueError(expected)
    return tuple(nodes)


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    path = Path((info.context or {}).get("folder", ""), path.expanduser())
    if not os.access(path, os.R_OK) or path.is_dir():
        raise ValueError(f"expected a readable file, but cannot read {path}")
    return path


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'expected a time zone such as "America/New_York", not {name!r}') from None
    return name


Duration = Annotated[float, BeforeValidator(_duration)]
Nodes = Annotated[tuple[str, ...], BeforeValidator(expand_nodes)]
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
            return self.file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        if self.env not in os.environ:
            raise ValueError(f"expected the environment variable {self.env} to be set")
        return os.environ[str(self.env)]


def one_of(choices: Collection[str]) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}, not {value!r}")
        return value

    return AfterValidator(check)


Interval = Annotated[Duration, Field(ge=1)]
Port = Annotated[int, Field(ge=1, le=65535, strict=True)]
