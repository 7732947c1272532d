"""What a job does that hurts, and what to tell its user."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Side = Literal["metadata", "data"]

_SMALL_BYTES = 128 * 2**10
# With this share of a job's writes, an OST has nearly all of them.
_ONE_OST_SHARE = 0.8


@dataclass(frozen=True)
class Pattern:
    name: str
    #: Written to be forwarded to the job's user.
    advice: str


OPEN_STORM = Pattern(
    "open and close storm",
    "Your job opens and closes files over and over, and each time asks the metadata server that everyone shares. "
    "Keep files open. Let one process read a shared input and broadcast it, or copy it to node-local storage.",
)
FILE_PER_PROCESS = Pattern(
    "file-per-process creation",
    "Your job creates very many files at once. Write one shared file (MPI-IO, HDF5) or one for each node. "
    "If you need them all, spread them over directories and give them one stripe: `lfs setstripe -c 1 DIR`.",
)
STAT_STORM = Pattern(
    "stat storm",
    "Your job keeps asking for the attributes of files, as `ls -l`, `find`, `du` and polling loops do. "
    "Let one process ask and share the answer, sleep between looks, and use `lfs find` for searches.",
)
SMALL_IO = Pattern(
    "small I/O",
    "Your job reads or writes in small pieces, each of which costs the disks nearly as much as a large one. "
    "Buffer to 1 MiB or more, use collective I/O, and keep scratch files on node-local storage.",
)
ONE_OST = Pattern(
    "many writers on one OST",
    "Nearly all of your job's writes go to one storage target, as they do for a shared file with one stripe. "
    "Create the file anew in a directory with more stripes: `lfs setstripe -c 16 DIR`.",
)
SYNC_HEAVY = Pattern(
    "sync-heavy writes",
    "Your job forces its writes to disk all the time (fsync, O_SYNC), and others wait for each journal commit. "
    "Sync once, at the end of a checkpoint, and keep databases and logs on node-local storage.",
)
HEAVY_METADATA = Pattern(
    "heavy metadata load",
    "Your job removes, renames or changes files faster than the metadata server can bear. "
    "Do that from fewer processes, or use fewer files.",
)
HEAVY_IO = Pattern(
    "heavy I/O",
    "Your job's I/O is well formed, but takes all that its storage targets can give. More stripes would spread it.",
)


def pattern_of(side: Side, rates: Mapping[str, float], busiest_ost_share: float = 0) -> Pattern:
    """`rates` are of what the job has added, by column of the job history."""
    ops, transfers = rates["ops"], rates["read_ops"] + rates["write_ops"]
    # A create is also counted as an open and a close, and a sync follows a write or a close.
    if rates["sync_ops"] > 0.08 * ops:
        return SYNC_HEAVY
    if side == "metadata" and rates["create_ops"] > 0.12 * ops:
        return FILE_PER_PROCESS
    if rates["open_ops"] + rates["close_ops"] > 0.5 * ops:
        return OPEN_STORM
    if rates["getattr_ops"] > 0.5 * ops:
        return STAT_STORM
    if side == "data" and busiest_ost_share >= _ONE_OST_SHARE and rates["write_ops"] > 0.5 * ops:
        return ONE_OST
    if transfers > 0.5 * ops and rates["read_bytes"] + rates["write_bytes"] < _SMALL_BYTES * transfers:
        return SMALL_IO
    return HEAVY_METADATA if side == "metadata" else HEAVY_IO
