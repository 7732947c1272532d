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
    #: `-OST` or `-MDT`, whichever comes first, and `@` with the first letter of a network. Empty without one.
    target_mark: str
    peer_mark: str


def shape_of(message: str) -> bytes:
    return message.encode(errors="replace").translate(None, _HEX_DIGITS)


class Catalogue(Mapping[str, MessageKind]):
    """The kinds by name. A site's own kinds are tried first, and replace those of the same name."""

    def __init__(self, own_kinds: Iterable[MessageKind] = ()) -> None:
        self._kinds = {kind.name: kind for kind in own_kinds}
        self.own_kinds = frozenset(self._kinds.values())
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
        candidates, target_mark, peer_mark = self._shapes.get(key) or self._learn(key)
        target = peer = None
        # Names recur, so each is looked up by the text around its mark before it is searched for.
        if target_mark:
            at = message.find(target_mark)
            target = _targets.get(message[at - 8 : at + 8]) or _target(message)
        if peer_mark:
            at = message.find(peer_mark)
            before = message[:at].rstrip(_ADDRESS_CHARACTERS)
            place = message[len(before) - 1 : at + 10]
            if not (peer := _first_peers.get(place)) and (peer := _peer(message)) and peer in place[:-1]:
                _remember(_first_peers, place, peer if before[-1:] != "C" else None)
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
        target, peer = re.search(rb"-OST|-MDT", key), re.search(rb"@(?:(t)p|(o)i|([gk])|(l)o|(p)tl)", key)
        peer_mark = f"@{peer[peer.lastindex or 0].decode()}" if peer else "@" * (b"@" in key)
        self._shapes[key] = shape = _Shape(candidates, target[0].decode() if target else "", peer_mark)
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
_first_peers: dict[str, str | None] = {}


def _remember(names: dict[str, str | None], text: str, name: str | None) -> str | None:
    if len(names) >= _MAX_SHAPES:
        names.clear()
    names[text] = name
    return name


def _target(message: str) -> str | None:
    """The first one is the remote one: `fs-MDT0000-lwp-OST0018` is an OST talking about the MDT."""
    found = _TARGET_END.search(message)
    if not found:
        return None
    start, end = found.span()
    text = message[start - 8 if start > 8 else 0 : end]
    filesystem = _FILESYSTEM.search(text[:-8])
    return _remember(_targets, text, filesystem[0] + text[-8:] if filesystem else None)


def _peer(message: str) -> str | None:
    position = 0
    while found := _NETWORK.search(message, position):
        start, position = found.span()
        before = message[:start].rstrip(_ADDRESS_CHARACTERS)
        # `MGC10.0.0.1@tcp` names a device. The server that it talks to comes later.
        if before.endswith("MGC"):
            continue
        if address := _ADDRESS.search(message[max(len(before), start - 48) : start]):
            return address[0] + found[0]
    return None
