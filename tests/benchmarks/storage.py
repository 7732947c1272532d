"""`python -m tests.benchmarks.storage`: how fast samples are written, beside a bare COPY, and the space they take."""

import os
import struct
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from spiderops.cli._database import database
from spiderops.stack import StateFolder
from tests.benchmarks.usage import Stopwatch

COMPONENTS, INTERVALS = 20_160, 100
POSTGRES_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def encoded(rows):
    """COPY's binary format, made before the clock starts."""
    layout = struct.Struct(f">hiqiiif{'id' * (len(rows[0]) - 3)}")
    lines = (
        layout.pack(
            3 + len(values),
            8,
            (time - POSTGRES_EPOCH) // timedelta(microseconds=1),
            4,
            number,
            4,
            seconds,
            *(x for value in values for x in (8, value)),
        )
        for time, number, seconds, *values in rows
    )
    return b"".join((b"PGCOPY\n\xff\r\n\0" + bytes(8), *lines, b"\xff\xff"))


def main():
    from django.db import connection, transaction

    from spiderops.metrics import partitions
    from spiderops.metrics.families import FAMILIES
    from spiderops.metrics.store import write_samples
    from spiderops.sql import execute

    family, start = FAMILIES["disk"], datetime(2025, 1, 1, tzinfo=UTC)
    values, backend = (
        [float(number) for number in range(len(family.counters))],
        execute("SELECT pg_backend_pid()")[0][0],
    )
    ours, bare = Stopwatch(backend), Stopwatch(backend)
    for step in range(INTERVALS):
        rows = [(start + timedelta(minutes=step), component, 60.0, *values) for component in range(COMPONENTS)]
        # In turns, so that both meet the same table.
        if step % 2 == 0:
            with ours, transaction.atomic():
                write_samples(family, rows)
        else:
            data = encoded(rows)
            with bare, connection.cursor() as cursor, cursor.copy(f"COPY {family.table()} FROM STDIN BINARY") as copy:
                copy.write(data)
    if partitions.has_timescale():
        query = "SELECT hypertable_size(%s)"
    else:
        query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree(%s)"
    count = COMPONENTS * INTERVALS * len(values)
    for name, watch in (("SpiderOps", ours), ("bare COPY", bare)):
        print(f"{name}: {count / 2 / watch.wall:,.0f} values a second; {watch}")
    print(f"that is {bare.wall / ours.wall:.0%} of a bare COPY")
    print(f"{execute(query, [family.table()])[0][0] / count:.1f} bytes a value, indexes included")


if __name__ == "__main__":
    os.environ.pop("DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, database(StateFolder(Path(folder))):
        main()
