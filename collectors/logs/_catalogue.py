"""What a message means, and what it names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from collectors.logs._kinds import MessageKind, built_in_kinds
from collectors.logs._literals import required_texts

MAX_SEARCHED = 1024
_MAX_SHAPES = 50_000
_HEX_DIGITS = b"0123456789abcdef"

# These start with a fixed character, which is many times faster to search for, and are then read backwards.
_TARGET_END = re.compile(r"-(?:OST|MDT)[0-9a-f]{4}")
_FILESYSTEM = re.compile(r"(?:[A-Za-z0-9_]{1,8})$")
_NETWORK = re.compile(r"@(?:(?:tcp|o2ib|gni|kfi|efa|ptlf?)[0-9]{0,5}|lo)(?![\w-])")
_ADDRESS_CHARACTERS = "0123456789abcdef.:"
_ADDRESS = re.compile(r"(?:(?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}|(?<![0-9.])[0-9]{1,8})$")


class Meaning(NamedTuple):
    kind: MessageKind | None
    target: str | None
    peer: str | None
    device: str | None
    #: Tells apart several of a kind on one device or host, such as the pid of a thread.
    instance: str | None
    #: For a line that stands for several.
    repeats: int


class _Shape(NamedTuple):
    """What is common to the messages that differ only in their numbers."""

    candidates: tuple[tuple[MessageKind, re.Pattern[str]], ...]
    may_name_target: bool
    may_name_peer: bool


def shape_of(message: str) -> bytes:
    return message.encode(errors="replace").translate(None, _HEX_DIGITS)


class Catalogue(Mapping[str, MessageKind]):
    """The kinds by name. A site's own kinds are tried first, and replace those of the same name."""

    def __init__(self, own_kinds: Iterable[MessageKind] = ()) -> None:
        self._kinds = {kind.name: kind for kind in own_kinds}
        for kind in _built_in():
            self._kinds.setdefault(kind.name, kind)
        self._tests = [(kind, *_prepare(kind.pattern)) for kind in self._kinds.values()]
        self._shapes: dict[bytes, _Shape] = {}

    def __getitem__(self, name: str) -> MessageKind:
        return self._kinds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kinds)

    def __len__(self) -> int:
        return len(self._kinds)

    def classify(self, message: str) -> Meaning:
        if len(message) > MAX_SEARCHED:
            message = message[:MAX_SEARCHED]
        key = message.encode(errors="replace").translate(None, _HEX_DIGITS)
        candidates, may_name_target, may_name_peer = self._shapes.get(key) or self._learn(key)
        target = _target(message) if may_name_target else None
        peer = _peer(message) if may_name_peer else None
        for kind, pattern in candidates:
            if found := pattern.search(message):
                if found.lastgroup is None:
                    return _meaning(Meaning, (kind, target, peer, None, None, 0))
                # `device2` is `device` in another branch of the pattern.
                named = {name.rstrip("23456789"): text for name, text in found.groupdict().items() if text}
                count = named.get("count", "")
                repeats = int(count) if count.isdecimal() and len(count) < 10 else 0
                target, peer = named.get("target", target), named.get("peer", peer)
                return Meaning(kind, target, peer, named.get("device"), named.get("instance"), repeats)
        return _meaning(Meaning, (None, target, peer, None, None, 0))

    def _learn(self, key: bytes) -> _Shape:
        """A text within a message is still within it when both have lost their digits."""
        if len(self._shapes) >= _MAX_SHAPES:
            self._shapes.clear()
        candidates = tuple((kind, pattern) for kind, pattern, texts in self._tests if texts.search(key))
        self._shapes[key] = shape = _Shape(candidates, b"-OST" in key or b"-MDT" in key, b"@" in key)
        return shape


# Several times faster than a NamedTuple's own constructor.
_meaning = tuple.__new__


@cache
def _built_in() -> tuple[MessageKind, ...]:
    return tuple(built_in_kinds())


@cache
def _prepare(pattern: str) -> tuple[re.Pattern[str], re.Pattern[bytes]]:
    return re.compile(pattern), re.compile(b"|".join(re.escape(shape_of(text)) for text in required_texts(pattern)))


_targets: dict[str, str | None] = {}
_peers: dict[str, str | None] = {}


def _target(message: str) -> str | None:
    """The first one is the remote one: `fs-MDT0000-lwp-OST0018` is an OST talking about the MDT."""
    found = _TARGET_END.search(message)
    if not found:
        return None
    start, end = found.span()
    text = message[start - 8 if start > 8 else 0 : end]
    if text not in _targets:
        if len(_targets) >= _MAX_SHAPES:
            _targets.clear()
        filesystem = _FILESYSTEM.search(text[:-8])
        _targets[text] = filesystem[0] + text[-8:] if filesystem else None
    return _targets.get(text)


def _peer(message: str) -> str | None:
    position = 0
    while found := _NETWORK.search(message, position):
        start, position = found.span()
        before = message[:start].rstrip(_ADDRESS_CHARACTERS)
        # `MGC10.0.0.1@tcp` names a device. The server that it talks to comes later.
        if before.endswith("MGC"):
            continue
        text = message[len(before) : position]
        if text not in _peers:
            if len(_peers) >= _MAX_SHAPES:
                _peers.clear()
            address = _ADDRESS.search(text[: start - len(before)][-48:])
            _peers[text] = address[0] + found[0] if address else None
        if peer := _peers.get(text):
            return peer
    return None
