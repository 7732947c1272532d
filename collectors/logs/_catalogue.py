"""What a message means, from the kinds in catalogue.toml."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True, kw_only=True)
class MessageKind:
    name: str
    pattern: str
    layer: str
    severity: str
    #: `cause`, `symptom`, or `clears` for a message that tells of recovery.
    role: str
    meaning: str
    advice: str
    sample: str
    #: `reporter` if the fault is on the host that logs it, `remote` if it is the target or peer named.
    about: str = "reporter"


@dataclass(frozen=True, slots=True)
class Meaning:
    kind: MessageKind | None
    target: str | None
    peer: str | None
    device: str | None


def _load() -> dict[str, MessageKind]:
    table = tomllib.loads(files("collectors.logs").joinpath("catalogue.toml").read_text())
    return {name: MessageKind(name=name, **fields) for name, fields in table.items()}


CATALOGUE = _load()
_PATTERNS = [(kind, re.compile(kind.pattern)) for kind in CATALOGUE.values()]

# A file system's name has at most 8 characters. Lock namespaces put `filter-` or `mdt-` before it.
_TARGET = re.compile(r"(?<![A-Za-z0-9_])[A-Za-z0-9_]{1,8}-(?:OST|MDT)[0-9a-f]{4}")
_NID = re.compile(r"(?<![\w.:])(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9]{1,8})@(?:tcp|o2ib|gni|kfi|efa)[0-9]{0,5}")
_STACK_FRAME = re.compile(r"\+0x[0-9a-f]+/0x[0-9a-f]+")
_MAX_SEARCHED = 1024


def classify(message: str) -> Meaning:
    message = message[:_MAX_SEARCHED]
    # Stack frames hold words such as `lbug` and `timeout`.
    if _STACK_FRAME.search(message):
        return Meaning(None, None, None, None)
    # The first target is the remote one: `fs-MDT0000-lwp-OST0018` is an OST talking about the MDT.
    target, peer = _TARGET.search(message), _NID.search(message)
    names = (target[0] if target else None, peer[0] if peer else None)
    for kind, pattern in _PATTERNS:
        if found := pattern.search(message):
            return Meaning(kind, *names, found.groupdict().get("device"))
    return Meaning(None, *names, None)
