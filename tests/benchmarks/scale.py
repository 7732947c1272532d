"""`python -m tests.benchmarks.scale`: the whole product on `spider2`, at rest, under requests and at a fault."""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from spiderops.metrics.families import HOURLY, RAW, TIERS
from spiderops.times import floor_time
from tests.benchmarks.large_site import large_site
from tests.benchmarks.requests import pages_and_queries, panel_queries
from tests.benchmarks.usage import cpu_seconds, memory_bytes, percentile
from tests.support.processes import eventually

POLLED_EVERY = {
    "samples_ost": 10,
    "samples_mdt": 10,
    "samples_volume": 10,
    "samples_port": 10,
    "samples_block_device": 60,
    "samples_disk": 60,
    "workload_jobs": 60,
}
NAGIOS_RATE, NAGIOS_SECONDS = 50, 60
# The hold time of each fault's rule, and its subjects with the name that their page must give. Four would be one alert.
FAULTS = {
    "ost-full": (60, {name: name for name in ("atlas1-OST0000", "atlas1-OST0070", "atlas2-OST0000")}),
    "controller-failed": (60, {f"{name}/A": name for name in ("ef05", "ef07", "ef30")}),
    "target-read-only": (0, {f"atlas1-OST{number * 7:04x}": f"oss{number + 1:03}" for number in (64, 80, 96)}),
}


def now():
    return datetime.now(UTC)


def product_cpu(site):
    return {part: cpu_seconds(*pids) for part, pids in site.processes().items()}


def settle(site):
    """Writing the history is no part of the steady state, and nor are vacuuming it and the tasks of a start."""
    site.database.execute("VACUUM (ANALYZE)")
    site.database.execute("CHECKPOINT")
    time.sleep(150)


def steady(site, minutes):
    began, before, simulator = now(), product_cpu(site), cpu_seconds(site.simulator.pid)
    memory = []
    for _ in range(minutes):
        time.sleep(60)
        memory.append({part: memory_bytes(*pids) for part, pids in site.processes().items()})
    ended, after = now(), product_cpu(site)
    seconds = (ended - began).total_seconds()
    print(f"steady state, {seconds:.0f} s: {(sum(after.values()) - sum(before.values())) / seconds:.2f} cores")
    for part in after:
        first, last = (each[part] / 1e6 for each in (memory[0], memory[-1]))
        print(f"  {part}: {(after[part] - before[part]) / seconds:.3f} cores, {first:.0f} to {last:.0f} MB")
    print(f"  the simulator, apart: {(cpu_seconds(site.simulator.pid) - simulator) / seconds:.2f} cores")
    print("  MB, each minute:", *(round(sum(each.values()) / 1e6) for each in memory))
    for table, every in POLLED_EVERY.items():
        condition = "AND name IS NULL" if table == "workload_jobs" else ""
        # An interval as long as two is a missed poll, and so is one that was never stored.
        components, rows, long, fewest = site.database.execute(
            f"SELECT count(*), coalesce(sum(rows), 0), sum(long), min(rows) FROM (SELECT count(*) AS rows, "
            f"count(*) FILTER (WHERE seconds > {1.75 * every}) AS long FROM {table} "
            f"WHERE time BETWEEN %s AND %s {condition} GROUP BY component_id) AS each",
            [began, ended],
        ).fetchone()
        print(f"  {table}: {components:,} components, {rows:,} intervals, {long} doubled;", end=" ")
        print(f"at least {fewest} of {seconds / every:.1f} each")
    print("  sources that fail or are stale:", site.product.check("sources").stdout.partition("|")[0].strip())


def disk(site):
    """Each table's bytes a row, times the rows that the last quarter of an hour gave it. Run it after `steady`."""
    end = floor_time(now() - timedelta(minutes=2), 300)
    daily = Counter()
    tiered = "SELECT name FROM metrics_timetable WHERE name <> 'log_lines' AND name !~ '_1d$'"
    for (table,) in site.database.execute(tiered).fetchall():
        held, size, recent, latest = site.database.execute(
            f"SELECT count(*), (SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree(%(table)s)), "
            f"count(*) FILTER (WHERE time >= %(end)s - interval '15 min' AND time < %(end)s), "
            f"count(*) FILTER (WHERE time = %(hour)s) FROM {table}",
            {"table": table, "end": end, "hour": floor_time(end - timedelta(minutes=15), 3600)},
        ).fetchone()
        # A table of few rows is mostly its first, empty pages.
        if held >= 1000:
            tier = next((tier for tier in TIERS[1:] if table.endswith(tier.suffix)), RAW)
            daily[tier.name, table] = float(size) / held * (24 * latest if tier is HOURLY else 96 * recent)
    for tier in TIERS:
        tables = [(table, size) for (name, table), size in daily.most_common() if name == tier.name]
        print(f"{tier.name}: {sum(size for _, size in tables) / 1e9:.2f} GB a day;", end=" ")
        print(*(f"{table} {size / 1e9:.2f}" for table, size in tables[:5]), sep=", ")


def timed(site, name, actions):
    before, taken = sum(product_cpu(site).values()), []
    for label, action in actions:
        began = time.perf_counter()
        action()
        taken.append((time.perf_counter() - began, label))
    report(name, taken, sum(product_cpu(site).values()) - before)


def report(name, taken, cpu):
    median, most = (percentile(taken, share)[0] * 1000 for share in (0.5, 0.95))
    print(f"{name}: {len(taken)} requests, median {median:.0f} ms, 95th percentile {most:.0f} ms;", end=" ")
    print(f"{cpu:.0f} s of CPU with the polling")
    for seconds, label in sorted(taken, reverse=True)[: max(3, len(taken) // 20)][:12]:
        print(f"  {seconds * 1000:.0f} ms {label}")


def queries(site):
    def get(url):
        if (reply := site.product.http.get(url)).status_code != 200:
            print(f"  {url} answers {reply.status_code}: {reply.text[:100]}")
        return reply

    for name, urls in zip(("pages", "REST"), pages_and_queries(get), strict=True):
        timed(site, name, ((url, lambda url=url: get(url)) for url in urls))
    panels = list(panel_queries(site.database, now()))
    timed(site, "Grafana", ((name, lambda sql=sql: site.database.execute(sql).fetchall()) for name, sql in panels))


def nagios(site):
    """A random draw of the generated services, each timed from when it was due."""
    hosts = site.database.execute("SELECT DISTINCT node, collector LIKE ANY('{eseries%,ddn%}') FROM inventory_source")
    checks = site.product.http.get("/nagios/").json()["checks"]
    of_server = [
        "reachable",
        "sources",
        "incidents",
        "lustre-health",
        "lustre-targets",
        "lnet",
        "infiniband",
        "multipath",
    ]
    urls = [
        f"/nagios/{check}/nagios:{node}"
        for node, is_array in hosts
        for check in (("reachable", "sources", "raid") if is_array else of_server)
    ]
    urls += [f"/nagios/{check}{scope}" for check in checks for scope in ("", "/nagios:spiderops")] * 4
    drawn = random.Random(0).choices(urls, k=NAGIOS_RATE * (NAGIOS_SECONDS + 10))
    # Like a plugin, each check makes its own connection.
    limits = httpx.Limits(max_keepalive_connections=0)
    with httpx.Client(
        base_url=site.product.url, headers=site.product.http.headers, limits=limits, trust_env=False, timeout=60
    ) as http:

        def check(url, due):
            assert http.get(url, headers={"Accept": "application/json"}).json()["status"]
            return time.perf_counter() - due, url

        with ThreadPoolExecutor(64) as threads:
            before, began, answers = sum(product_cpu(site).values()), time.perf_counter(), []
            for number, url in enumerate(drawn):
                time.sleep(max(0, (due := began + number / NAGIOS_RATE) - time.perf_counter()))
                answers.append(threads.submit(check, url, due))
    taken = [each.result() for each in answers]
    print(f"Nagios, the first ten seconds: the slowest took {max(taken[: 10 * NAGIOS_RATE])[0]:.1f} s")
    report(f"Nagios at {NAGIOS_RATE} a second", taken[10 * NAGIOS_RATE :], sum(product_cpu(site).values()) - before)


def paging(site):
    """Faults that only a poll can see, at odd moments."""
    began = {}
    for turn in range(3):
        for kind, (_, subjects) in FAULTS.items():
            subject, name = list(subjects.items())[turn]
            began[kind, name] = site.faults.inject(kind, subject).start
            time.sleep(7.3)

    def paged():
        pages = ((each.time, json.loads(each.body)["summary"]) for each in reversed(site.pager.requests))
        return {fault: at for at, summary in pages for fault in began if fault[1] in summary and at > began[fault]}

    try:
        eventually(lambda: len(paged()) == len(began), timeout=180)
    finally:
        site.faults.clear()
        for kind, (hold, _) in FAULTS.items():
            late = sorted(round(at - began[fault] - hold) for fault, at in paged().items() if fault[0] == kind)
            print(f"from {kind} to its page, beyond the hold time of {hold} s:", *late)


def main():
    steps = {
        "steady": lambda site: steady(site, arguments.minutes),
        "disk": disk,
        "queries": queries,
        "nagios": nagios,
        "paging": paging,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--only", action="append", choices=steps)
    parser.add_argument("--folder", type=Path, help="to keep the history for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary, large_site(arguments.folder or Path(temporary)) as site:
        settle(site)
        for name in arguments.only or steps:
            steps[name](site)


if __name__ == "__main__":
    main()
