"""`python -m tests.benchmarks.storage`: how fast samples are written, and the space that they take."""

import os
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from spiderops.cli._database import database
from spiderops.stack import StateFolder

COMPONENTS, INTERVALS = 20_160, 50


def main():
    from django.db import transaction

    from spiderops.metrics import partitions
    from spiderops.metrics.families import FAMILIES
    from spiderops.metrics.store import write_samples
    from spiderops.sql import execute

    family, start, seconds = FAMILIES["disk"], datetime(2025, 1, 1, tzinfo=UTC), 0
    values = [float(number) for number in range(len(family.counters))]
    for step in range(INTERVALS):
        rows = [(start + timedelta(minutes=step), component, 60.0, *values) for component in range(COMPONENTS)]
        began = time.perf_counter()
        with transaction.atomic():
            write_samples(family, rows)
        seconds += time.perf_counter() - began
    if partitions.has_timescale():
        query = "SELECT hypertable_size(%s)"
    else:
        query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree(%s)"
    count = COMPONENTS * INTERVALS * len(values)
    size = execute(query, [family.table()])[0][0]
    print(f"{count / seconds:,.0f} values a second; {size / count:.1f} bytes a value, indexes included")


if __name__ == "__main__":
    os.environ.pop("DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, database(StateFolder(Path(folder))):
        main()
