"""The state folder: everything that one installation keeps outside an existing database."""

import contextlib
import fcntl
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

_MOUNTS = Path("/proc/self/mounts")


class StackError(Exception):
    """Why the product cannot start or go on, in words for the operator."""


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()

    @staticmethod
    def default(name: str) -> Path:
        return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "spiderops" / name

    def refuse_lustre(self) -> None:
        # By name first: following the path into a file system that hangs would hang too.
        if _is_on_lustre(self.path) or _is_on_lustre(self.path.resolve()):
            raise StackError(
                f"the state folder {self.path} is on Lustre, so SpiderOps would hang just when it has to page; "
                "choose a --state-dir on a local disk"
            )

    def folder(self, name: str) -> Path:
        """The state folder may have been made by someone else, so each thing in it is private by itself."""
        (self.path / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.path / name

    def read(self, name: str) -> str | None:
        try:
            return (self.path / name).read_text().strip()
        except FileNotFoundError:
            return None

    def write(self, name: str, text: str) -> Path:
        partial = self.path / f"{name}.partial"
        partial.unlink(missing_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(text)
        return partial.replace(self.path / name)

    def secret(self, name: str) -> str:
        """Made up the first time that it is asked for. Parts that start together all get the same."""
        if not self.read(name):
            folder = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if not self.read(name):
                    self.write(name, secrets.token_urlsafe(40))
            finally:
                os.close(folder)
        return str(self.read(name))

    @contextlib.contextmanager
    def locked(self) -> Iterator[bool]:
        """True while this process has the folder to itself. False if another has it."""
        self.refuse_lustre()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise StackError(f"cannot use {self.path} as the state folder: {error.strerror}") from error
        with open(descriptor, "r+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
                return
            (self.path / "environment").unlink(missing_ok=True)
            file.truncate()
            print(os.getpid(), file=file, flush=True)
            try:
                yield True
            finally:
                (self.path / "environment").unlink(missing_ok=True)

    def publish(self, environment: dict[str, str]) -> None:
        """Tell other commands how to reach the database of the running product."""
        self.write("environment", json.dumps(environment))

    def published(self) -> dict[str, str] | None:
        text = self.read("environment")
        return dict(json.loads(text)) if text else None


def _is_on_lustre(path: Path) -> bool:
    lines = os.fsdecode(_MOUNTS.read_bytes()).split("\n") if _MOUNTS.exists() else []
    types = {}
    for _, point, type_, *_ in (line.split(" ") for line in lines if line):
        types[Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point))] = type_
    path = Path(os.path.normpath(path))
    return next((types[each] for each in (path, *path.parents) if each in types), None) == "lustre"
