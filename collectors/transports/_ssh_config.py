"""Where and how to connect for a host name, from the site's options and OpenSSH's configuration."""

import getpass
import glob
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import paramiko

from collectors.records import CollectionError

_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_JUMP = re.compile(r"(?:ssh://)?(?:(?P<user>[^@]+)@)?(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]+))(?::(?P<port>[0-9]+))?")
_MAX_DEPTH = 8


@dataclass(frozen=True, kw_only=True)
class SshOptions:
    """What is given here wins over the OpenSSH configuration."""

    user: str | None = None
    port: int | None = None
    key_file: Path | None = None
    passphrase: str | None = field(default=None, repr=False)
    known_hosts: Path | None = None
    config_file: Path | None = None


@dataclass(frozen=True)
class Endpoint:
    address: str
    port: int
    user: str
    key_name: str
    key_files: tuple[Path, ...]
    passphrase: str | None = field(repr=False)
    known_hosts: tuple[Path, ...]
    jump: "Endpoint | None"
    proxy_command: str | None


def resolve(host: str, options: SshOptions, jumps: str | None = None, depth: int = 0) -> Endpoint:
    if depth > _MAX_DEPTH:
        raise CollectionError(f"ProxyJump for {host} goes round in a circle")
    entry = _look_up(host, options.config_file or Path("~/.ssh/config").expanduser())
    address, port = entry["hostname"], options.port or int(entry.get("port", 22))
    configured = entry.get("identityfile") or _DEFAULT_KEYS
    key_files = [options.key_file] if options.key_file else [Path(file) for file in configured]
    known_hosts = (
        *([str(options.known_hosts)] if options.known_hosts else []),
        *entry.get("userknownhostsfile", "~/.ssh/known_hosts").split(),
        *entry.get("globalknownhostsfile", "/etc/ssh/ssh_known_hosts").split(),
    )
    return Endpoint(
        address=address,
        port=port,
        user=options.user or entry.get("user") or getpass.getuser(),
        key_name=entry.get("hostkeyalias") or (address if port == 22 else f"[{address}]:{port}"),
        key_files=tuple(file.expanduser() for file in key_files),
        passphrase=options.passphrase,
        known_hosts=tuple(Path(file).expanduser() for file in known_hosts),
        jump=_last_jump(jumps or entry.get("proxyjump", "none"), options, depth),
        proxy_command=entry.get("proxycommand"),
    )


def _last_jump(jumps: str, options: SshOptions, depth: int) -> Endpoint | None:
    if jumps == "none":
        return None
    earlier, _, last = jumps.rpartition(",")
    found = _JUMP.fullmatch(last.strip())
    if not found:
        raise CollectionError(f"cannot read ProxyJump {jumps!r}")
    # The servers' account and port say nothing about the jump host's.
    own = replace(options, user=found["user"], port=int(found["port"] or 0) or None, key_file=None)
    jump = resolve(found["ipv6"] or found["host"], own, earlier, depth + 1)
    return replace(jump, key_files=(*jump.key_files, options.key_file)) if options.key_file else jump


def _look_up(host: str, path: Path) -> paramiko.SSHConfigDict:
    try:
        blocks = _blocks(_with_includes(path) if path.exists() else "")
        # paramiko spends a system call on every block, and a cluster's file may have one for each host.
        relevant = (text for names, text in blocks if names is None or host in names)
        return paramiko.SSHConfig.from_text("".join(relevant)).lookup(host)
    except (OSError, ValueError, paramiko.SSHException) as error:
        raise CollectionError(f"cannot read {path}: {error}") from error


@lru_cache(maxsize=4)
def _blocks(text: str) -> list[tuple[set[str] | None, str]]:
    """Each block, with its hosts if it lists nothing but plain short names."""
    blocks = re.split(r"(?im)^(?=[ \t]*(?:host|match)[ \t=])", text)
    plain = (re.match(r"(?i)[ \t]*host[ \t]+([\w \t-]+)\n", block) for block in blocks)
    return [(set(found[1].split()) if found else None, block) for found, block in zip(plain, blocks, strict=True)]


def _with_includes(path: Path, depth: int = 0) -> str:
    """paramiko does not follow `Include`."""
    lines, block = [], "Host *"
    for line in path.read_text(errors="replace").splitlines():
        keyword, *patterns = line.split() or [""]
        if keyword.lower() in ("host", "match"):
            block = line
        if keyword.lower() != "include" or depth > _MAX_DEPTH:
            lines.append(line)
            continue
        for pattern in patterns:
            files = sorted(glob.glob(str(Path("~/.ssh").expanduser() / Path(pattern).expanduser())))
            lines += [_with_includes(Path(file), depth + 1) + "\n" + block for file in files]
    return "\n".join(lines)
