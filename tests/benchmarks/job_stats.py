"""`python -m tests.benchmarks.job_stats [MEGABYTES]`: reading a large job_stats dump, beside PyYAML's C loader.

Each reader is a process of its own, and is judged by its CPU time, start included, and its peak memory.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

OPERATIONS = ("getattr", "setattr", "punch", "sync", "destroy", "create", "statfs", "get_info", "set_info")
OPERATIONS += ("quotactl", "prealloc")
# PyYAML needs gigabytes for the whole dump.
YAML_MEGABYTES = 10

READ = """
import sys, pathlib, collectors.captures as captures
jobs = sum(len(each.report.records) for each in captures.read_captures([pathlib.Path(sys.argv[1])]))
assert jobs == int(sys.argv[2]), jobs
"""
LOAD = """
import sys, yaml
text = open(sys.argv[1]).read().partition("\\n")[2]
assert len(yaml.load(text, yaml.CLoader)["job_stats"]) == int(sys.argv[2])
"""


def counter(name, unit, samples, each):
    total, extreme = samples * each, each if samples else 0
    line = f"  {name + ':':<16} {{ samples: {samples:11}, unit: {unit}, min: {extreme:8}, max: {extreme:8}, "
    histogram = f", hist: {{ {f'4K: 1, 1M: {samples}' if samples else ''} }}" if unit == "bytes" else ""
    return f"{line}sum: {total:16}, sumsq: {total * each:18}{histogram} }}\n"


def job(number, draw, busy):
    """As Lustre 2.16 prints it. Most jobs read or write, and make one or two other kinds of request."""
    counts = {name: draw.randrange(1, 10**5) for name in ("read", "write", *OPERATIONS)}
    used = counts if busy else {draw.choice(("read", "write")), "write", *draw.sample(OPERATIONS, draw.randint(1, 2))}
    counts = {name: count * (name in used) for name, count in counts.items()}
    lines = [f'- job_id:          "{number}:{number % 977}:node{number % 18688}"\n']
    lines += [f"  {name + '_time:':<16} {1.7e9 + number:.9f} secs.nsecs\n" for name in ("snapshot", "start", "elapsed")]
    lines += [counter(f"{way}_bytes", "bytes", counts[way], 2**20) for way in ("read", "write")]
    return "".join(lines + [counter(name, "usecs", count, 90) for name, count in counts.items()])


def write_dump(path, megabytes, busy=False):
    draw, jobs = random.Random(1), 0
    with path.open("w") as file:
        size = file.write("obdfilter.fs-OST0000.job_stats=\njob_stats:\n")
        while size < megabytes * 10**6:
            size += file.write(job(jobs, draw, busy))
            jobs += 1
    return jobs


def measure(label, megabytes, *arguments):
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 10**6
    print(f"{label:<32}{megabytes:5} MB{seconds:7.1f} s{megabytes / seconds:7.1f} MB/s{peak:6.0f} MB peak")


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 450
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "dump")
        jobs = write_dump(dump, size)
        measure("records", size, "-c", READ, dump, jobs)
        measure("spiderops parse --json", size, "-m", "spiderops", "parse", "--json", dump)
        subprocess.run(["gzip", "-1", dump], check=True)
        measure("spiderops parse --json, gzipped", size, "-m", "spiderops", "parse", "--json", f"{dump}.gz")
        measure("records, every counter in use", size, "-c", READ, dump, write_dump(dump, size, busy=True))
        measure("parse --json, every counter", size, "-m", "spiderops", "parse", "--json", dump)
        measure("PyYAML CLoader", YAML_MEGABYTES, "-c", LOAD, dump, write_dump(dump, YAML_MEGABYTES))
