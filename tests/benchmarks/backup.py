"""The cost of a backup and a restore: python -m tests.benchmarks.backup [MILLIONS_OF_ROWS]."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from spiderops.cli._database import database
from spiderops.stack import StateFolder
from spiderops.times import from_epoch
from tests.support.processes import COMMAND

_START, _OSTS = 1_767_225_600, 2016


def fill(rows):
    from spiderops.metrics import partitions
    from spiderops.sql import execute

    partitions.prepare("samples_ost", map(from_epoch, range(_START, _START + rows // _OSTS * 10 + 3600, 3600)))
    counts, times = ", ".join(["floor(random() * 1e9)"] * 2 + ["floor(random() * 1e3)"] * 2), "random(), random()"
    execute(
        f"INSERT INTO samples_ost SELECT to_timestamp({_START} + n / {_OSTS} * 10), mod(n, {_OSTS}), 10, "
        f"{counts}, {times}, floor(random() * 100) FROM generate_series(0, {rows - 1}) AS n"
    )
    return execute("SELECT pg_database_size(current_database())")[0][0]


def measure(*arguments):
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen([*COMMAND, *arguments, "--replace"]).pid, 0)
    assert status == 0
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    print(f"{arguments[0]}: {wall:.1f} s, {cpu:.1f} s of CPU without the server's, {usage.ru_maxrss / 1024:.0f} MiB")


def main():
    rows = int(float(sys.argv[1] if sys.argv[1:] else 5) * 1e6)
    os.environ.pop("DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, database(StateFolder(Path(folder, "state"))):
        from django.db import connection

        size, file = fill(rows), Path(folder, "backup")
        connection.close()
        measure("backup", file)
        print(f"{rows:,} rows: {size / 1e6:.0f} MB in the database, {file.stat().st_size / 1e6:.0f} MB in the file")
        measure("restore", file, "--state-dir", Path(folder, "restored"))


if __name__ == "__main__":
    main()
