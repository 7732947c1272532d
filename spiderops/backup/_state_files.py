"""What a backup holds of the state folder. The rest is logs, or belongs to this machine's private servers."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from spiderops.backup._archive import BadArchive, Writer

#: They belong with the database's sessions, tokens and accounts.
_SECRETS = ("secret-key", "token", "first-password", "grafana-password")
#: The spools, and the demo's site.
_FOLDERS = ("poller", "receiver", "simulator")


def save_files(writer: Writer, state: Path) -> None:
    inside = sorted(path for folder in _FOLDERS for path in (state / folder).rglob("*") if path.is_file())
    for path in (*(state / name for name in _SECRETS), *inside):
        # A spool file goes once it is stored, and the snapshot, which is taken later, then has its data.
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            writer.add({"file": path.relative_to(state).as_posix()}, iter(partial(file.read, 2**20), b""))


@contextlib.contextmanager
def staging(state: Path) -> Iterator[Path]:
    """A folder for `stage_file`. Its files take their places if the block succeeds."""
    staged = state / "restoring"
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(mode=0o700)
    try:
        yield staged
        for path in list(staged.iterdir()):
            place = state / path.name
            # A spool that outlived the database is newer than the backup's.
            if not (place.is_dir() and any(place.iterdir())):
                path.replace(place)
    finally:
        shutil.rmtree(staged)


def stage_file(staged: Path, name: str, blocks: Iterable[bytes]) -> None:
    parts = PurePosixPath(name).parts
    if name not in _SECRETS and (len(parts) < 2 or parts[0] not in _FOLDERS or ".." in parts):
        raise BadArchive(f"holds the file {name!r}, which is no part of a state folder")
    (staged / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(staged / name, "wb", opener=partial(os.open, mode=0o600)) as file:
        file.writelines(blocks)
        file.flush()
        os.fsync(file.fileno())
