"""Polls of Slurm, of job stats and of exports, through the real parsers and the commit."""

from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.polling.commit import commit
from tests.support.database import POLLER, batch

_COLUMNS = ("JobIDRaw", "JobID", "User", "UID", "Account", "State", "Start", "End", "NodeList", "JobName")


def polled(node, source, time, text):
    taken = batch(node, time, collector=source)
    taken.take(SERVER_SOURCES[source].parse(CommandResult(text, "", 0)))
    commit([taken], poller=POLLER)


def run(job, start, nodes="cn1", user="ada", name="xgc", state="RUNNING", end="Unknown", label=None, uid=1001):
    return (job, label or job, user, uid, f"{user}-project", state, start, end, nodes, name)


def slurm_text(*runs):
    return "login1\n" + "".join("|0123abcd|".join(map(str, row)) + "\n" for row in (_COLUMNS, *runs))


def squeue(time, *runs, source="slurm"):
    polled("login1", source, time, slurm_text(*runs))


def job_stats(time, counters, target="fs-OST0000", node="oss1"):
    """`counters` has each job's bytes written, or on an MDT its count of each operation."""
    lines = [f"{'mdt' if 'MDT' in target else 'obdfilter'}.{target}.job_stats=", "job_stats:"]
    for job, amount in counters.items():
        written, operations = (0, amount) if "MDT" in target else (amount, {})
        lines += [f"- job_id: {job}", "read_bytes:{samples:0,unit:bytes,sum:0}"]
        lines += [f"write_bytes:{{samples:{int(bool(written))},unit:bytes,sum:{written}}}"]
        lines += [f"{name}:{{samples:{count},unit:usecs,sum:1}}" for name, count in operations.items()]
    polled(node, "lustre-jobs", time, "\n".join(lines) + "\n")


def exports(time, counters, target="fs-OST0000", node="oss1"):
    """`counters` has each NID's bytes written and operations."""
    rows = "".join(f"{nid} 0 {written} {operations}\n" for nid, (written, operations) in counters.items())
    polled(node, "lustre-exports", time, f"exports_summed=\n{target}\n{rows}")
