"""`python -m tests.benchmarks.prometheus`: a scrape of /metrics with spider2's components, each with every column."""

import os
import tempfile
import time
from pathlib import Path

from spiderops.cli._database import database
from spiderops.stack import StateFolder

COUNTS = {"ost": 2016, "mdt": 2, "raid_group": 2016, "volume": 2016, "disk": 20_160, "controller": 72}
COUNTS |= dict.fromkeys(("host", "lnet", "port"), 730)


def main():
    from django.test import Client
    from django.utils import timezone

    from spiderops.inventory.models import Component, Reading, Source
    from spiderops.metrics.families import FAMILIES
    from spiderops.sql import execute
    from spiderops.web.accounts import ensure_admin

    now = timezone.now()
    sources = Source.objects.bulk_create(
        Source(node=f"n{n // 8}", collector=f"c{n % 8}", mode="polled", stale_after_seconds=3600) for n in range(5840)
    )
    for kind, count in COUNTS.items():
        values = {name: 2**40 for f in FAMILIES.values() if kind in f.kinds for name in (*f.counters, *f.gauges)}
        made = Component.objects.bulk_create(
            Component(kind=kind, key=str(n), name=f"atlas1-{kind}{n:04x}", first_seen=now) for n in range(count)
        )
        Reading.objects.bulk_create(
            Reading(component=each, aspect="a", source=sources[0], values=values, seen_at=now, counted_at=now)
            for each in made
        )
    execute("ANALYZE")
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {ensure_admin(None, None).token}"})
    client.get("/healthz")
    for path in ("/metrics", "/metrics?family=disk"):
        began = time.perf_counter()
        reply = client.get(path)
        seconds, lines = time.perf_counter() - began, reply.content.count(b"\n")
        print(f"{path}: {reply.status_code}, {lines:,} lines, {len(reply.content) / 1e6:.1f} MB, {seconds:.2f} s")


if __name__ == "__main__":
    os.environ.pop("DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, database(StateFolder(Path(folder))):
        main()
