"""Host keys from OpenSSH's known_hosts files.

paramiko's own reader knows no patterns or markers, and clusters commonly give one key to `oss*`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import paramiko


@dataclass
class KnownKeys:
    #: Key type by the key's base64 text.
    trusted: dict[str, str] = field(default_factory=dict)
    revoked: set[str] = field(default_factory=set)

    def accepts(self, key: paramiko.PKey) -> bool:
        return key.get_base64() in self.trusted and key.get_base64() not in self.revoked


def known_keys(name: str, files: Iterable[Path]) -> KnownKeys:
    keys = KnownKeys()
    for file in files:
        try:
            lines = file.read_text(errors="replace").splitlines()
        except OSError:
            continue
        for words in map(str.split, lines):
            if len(words) < 3 or words[0].startswith("#"):
                continue
            if words[0] == "@revoked":
                keys.revoked.update(words[3:4])
            elif not words[0].startswith("@") and _matches(name.lower(), words[0]):
                keys.trusted[words[2]] = words[1]
    return keys


def _matches(name: str, patterns: str) -> bool:
    if patterns.startswith("|1|"):
        try:
            return paramiko.HostKeys.hash_host(name, patterns) == patterns
        except (ValueError, AssertionError):
            return False
    hits = [pattern for pattern in patterns.lower().split(",") if _fits(name, pattern.removeprefix("!"))]
    return bool(hits) and not any(pattern.startswith("!") for pattern in hits)


def _fits(name: str, pattern: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return name == pattern
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))
