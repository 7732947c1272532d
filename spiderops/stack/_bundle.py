"""The archive that installs SpiderOps, with Python, PostgreSQL and Redis, on a host that has no network."""

import asyncio
import hashlib
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import rattler

from spiderops.stack._programs import INSTALLED_MAJOR
from spiderops.stack._state import StackError

_PYTHON = "3.11"
_PROGRAMS = (f"python {_PYTHON}.*", "pip", f"postgresql {INSTALLED_MAJOR}.*", "redis-server")
# RHEL 8.
_GLIBC_MINOR = 28
_OLDEST_HOST = {"__unix": "0", "__linux": "4.18", "__glibc": f"2.{_GLIBC_MINOR}"}
_SOURCES = ("collectors", "nagios_checks", "spiderops", "pyproject.toml", "README.md", "LICENSE")
_SHARED = ("deploy/systemd", "deploy/rsyslog", "dashboards/json", "dashboards/provisioning", "docs", "LICENSE")


def build_bundle(checkout: Path, folder: Path, say: Callable[[str], None]) -> Path:
    """Write the archive and its checksum file into `folder`. It is for this machine's architecture."""
    version = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    archive = folder / f"spiderops-{version}-{platform.machine()}.tar"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, archive.stem)
        (root / "programs").mkdir(parents=True)
        say("fetching Python, PostgreSQL and Redis")
        try:
            asyncio.run(_fetch_programs(root, Path(scratch)))
        except Exception as error:
            # Rattler's errors share no base class.
            raise StackError(f"cannot fetch from conda-forge: {error}") from error
        say("fetching and building wheels")
        _fetch_wheels(checkout, root / "wheels", Path(scratch, "source"))
        _copy(checkout, _SHARED, root / "share")
        shutil.copyfile(checkout / "deploy/install", root / "install")
        (root / "install").chmod(0o755)
        (root / "VERSION").write_text(version + "\n")
        files = sorted(path for path in root.rglob("*") if path.is_file())
        (root / "SHA256SUMS").write_text("".join(_checksum_line(path, root) for path in files))
        # Not compressed, since nearly all that it holds already is.
        with tarfile.open(archive, "w") as tar:
            tar.add(root, root.name, filter=_anonymous)
    archive.with_name(f"{archive.name}.sha256").write_text(_checksum_line(archive, folder))
    return archive


async def _fetch_programs(root: Path, scratch: Path) -> None:
    gateway = rattler.Gateway(cache_dir=scratch / "channel")
    host = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in _OLDEST_HOST.items()
    ]
    programs = await rattler.solve(["conda-forge"], _PROGRAMS, gateway, virtual_packages=host)
    with httpx.Client(follow_redirects=True, timeout=120) as client, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda record: _download(client, record, root / "programs"), programs))
    # One program that needs only the C library, so that it can install the others on a host without Python.
    installer = await rattler.solve(["conda-forge"], ["micromamba 2.*"], gateway, virtual_packages=host)
    await rattler.install(installer, scratch / "installer", cache_dir=scratch / "packages", show_progress=False)
    shutil.copy(scratch / "installer/bin/micromamba", root)


def _download(client: httpx.Client, record: rattler.RepoDataRecord, folder: Path) -> None:
    content = client.get(record.url).raise_for_status().content
    if hashlib.sha256(content).digest() != record.sha256:
        raise StackError(f"{record.file_name} does not match its checksum")
    (folder / record.file_name).write_bytes(content)


def _fetch_wheels(checkout: Path, wheels: Path, source: Path) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _GLIBC_MINOR + 1))]
    target = [f"--platform={tag}_{platform.machine()}" for tag in tags] + [f"--python-version={_PYTHON}"]
    _pip("download", "--only-binary=:all:", *target, "-r", str(checkout / "requirements.txt"), "-d", str(wheels))
    # From a copy: setuptools would add what an earlier build left in the checkout.
    _copy(checkout, _SOURCES, source)
    _pip("wheel", str(source), "-w", str(wheels))


def _pip(action: str, *arguments: str) -> None:
    command = [sys.executable, "-m", "pip", action, "--quiet", "--disable-pip-version-check", "--no-deps", *arguments]
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        raise StackError(f"`pip {action}` failed; its message is above")


def _copy(checkout: Path, names: tuple[str, ...], folder: Path) -> None:
    folder.mkdir()
    for name in names:
        if (checkout / name).is_dir():
            shutil.copytree(checkout / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(checkout / name, folder)


def _checksum_line(path: Path, root: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.relative_to(root)}\n"


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member
