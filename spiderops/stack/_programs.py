"""Finding PostgreSQL and Redis on this machine, or installing them."""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spiderops.stack._state import StackError

_OLDEST_MAJOR = 15
INSTALLED_MAJOR = 17
_PACKAGED_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")
_EXTENSION_FOLDERS = ("share", "share/postgresql", "share/pgsql", "../../../share/postgresql/{major}")


@dataclass(frozen=True)
class Postgres:
    folder: Path
    major: int
    has_timescale: bool


def choose_postgres(made_with: Postgres | None, as_user: dict[str, Any], say: Callable[[str], None]) -> Postgres:
    """For new data: local with TimescaleDB, else the bundle's, else conda-forge's, else any local.

    For old data: what can open it. The bundle's comes first, so that an upgrade brings its fixes.
    """
    bundled = _inspect(_bundled_programs(), as_user)
    if made_with:
        for known in (bundled, _inspect(made_with.folder, as_user)):
            if known and _can_open(known, made_with):
                return known
    local = sorted(_local_postgres(as_user), key=lambda each: -each.major)
    local = [each for each in local if not made_with or _can_open(each, made_with)]
    if preferred := next((each for each in local if made_with or each.has_timescale), None):
        return preferred
    if bundled and not made_with:
        return bundled
    major = made_with.major if made_with else INSTALLED_MAJOR
    if not (made_with and made_with.has_timescale):
        prefix = _install(f"postgresql-{major}", f"postgresql {major}.*", say)
        if installed := prefix and _inspect(prefix / "bin", as_user):
            return installed
    if local:
        return local[0]
    if made_with:
        needed = f"PostgreSQL {major}" + (" with TimescaleDB" if made_with.has_timescale else "")
        raise StackError(f"this state folder was made by {needed} and needs it, but it is not on this machine")
    raise StackError(f"install PostgreSQL {_OLDEST_MAJOR} or later, or set DATABASE_URL to an existing server")


def choose_redis(say: Callable[[str], None]) -> Path:
    """Redis keeps nothing, so any will do."""
    bundled = shutil.which("redis-server", path=_bundled_programs())
    if local := bundled or shutil.which("redis-server") or shutil.which("valkey-server"):
        return Path(local)
    if prefix := _install("redis", "redis-server", say):
        return prefix / "bin" / "redis-server"
    raise StackError("install Redis, or set REDIS_URL to an existing server")


def _bundled_programs() -> Path:
    """A bundle installs PostgreSQL and Redis beside its Python."""
    return Path(sys.prefix, "bin")


def _can_open(postgres: Postgres, made_with: Postgres) -> bool:
    return postgres.major == made_with.major and postgres.has_timescale >= made_with.has_timescale


def _local_postgres(as_user: dict[str, Any]) -> Iterator[Postgres]:
    on_path = [Path(folder, "postgres").resolve().parent for folder in os.get_exec_path()]
    packaged = [folder for pattern in _PACKAGED_FOLDERS for folder in Path("/").glob(pattern)]
    return filter(None, (_inspect(folder, as_user) for folder in dict.fromkeys([*on_path, *packaged])))


def _inspect(folder: Path, as_user: dict[str, Any]) -> Postgres | None:
    """Run as the account that will run it, which may be unable to reach the folder."""
    try:
        if not (folder / "initdb").exists():
            return None
        version = subprocess.check_output([folder / "postgres", "-V"], text=True, cwd="/", timeout=30, **as_user)
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(r"\) ([0-9]+)", version)
    if not found or (major := int(found[1])) < _OLDEST_MAJOR:
        return None
    shares = (folder.parent / share.format(major=major) for share in _EXTENSION_FOLDERS)
    return Postgres(folder, major, any((share / "extension/timescaledb.control").exists() for share in shares))


def _cache_folder() -> Path:
    if chosen := os.environ.get("SPIDEROPS_CACHE_DIR"):
        return Path(chosen).absolute()
    # Root's home is closed to the account that runs PostgreSQL for it.
    base = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(base).expanduser() / "spiderops"


def _install(name: str, spec: str, say: Callable[[str], None]) -> Path | None:
    prefix = _cache_folder() / name
    if (prefix / "complete").exists():
        return prefix
    say(f"installing {name} from conda-forge")
    try:
        with _umask(0o022):
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with (prefix.parent / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not (prefix / "complete").exists():
                    command = [sys.executable, "-m", "spiderops.stack._conda", str(prefix), spec]
                    subprocess.run(command, capture_output=True, text=True, timeout=900, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        if not (prefix / "complete").exists():
            say(f"cannot install {name}: {str(getattr(error, 'stderr', None) or error).strip()}")
            return None
    return prefix


@contextlib.contextmanager
def _umask(mask: int) -> Iterator[None]:
    earlier = os.umask(mask)
    try:
        yield
    finally:
        os.umask(earlier)
