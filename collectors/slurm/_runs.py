"""One row of a job list as a `job_run` record.

Its id has `job`, as in SLURM_JOB_ID, and `label` where Slurm shows it otherwise (`812_4`, `812+1`). `start` and `end`
are epoch seconds. A time without a zone is `local_start` or `local_end`, since only the site file knows the zone.
"""

import re
from collections.abc import Mapping
from datetime import datetime

from collectors.records import Record, Value
from collectors.text import count, excerpt

_SPELLINGS = {
    "id": "id jobid job jobnumber",
    "raw_id": "jobidraw",
    "user": "user username owner",
    "uid": "uid userid",
    "account": "account project",
    "name": "name jobname",
    "state": "state st jobstate status",
    "nodes": "nodes nodelist nodelistreason hosts hostlist",
    "start": "start starttime",
    "end": "end endtime",
    "elapsed": "elapsed time timeused",
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_CODES = {"R": "running", "S": "suspended", "ST": "stopped", "CG": "completing", "CF": "configuring", "PD": "pending"}
_CODES |= {"CD": "completed", "CA": "cancelled", "F": "failed", "TO": "timeout", "NF": "node_fail", "PR": "preempted"}
_CODES |= {"OOM": "out_of_memory", "BF": "boot_fail", "DL": "deadline", "RQ": "requeued"}
# While a job is in one of these, squeue gives its time limit as its end.
_UNFINISHED = ("running", "suspended", "stopped", "configuring")
_NOTHING = ("", "unknown", "none", "n/a", "(null)", "none assigned", "invalid")
_ID = re.compile(r"\w[\w.+\[\]@:-]{0,63}", re.ASCII)
_STEP = re.compile(r"[0-9_+]+\.([0-9+]+|batch|extern|interactive|bat\+|ext\+)")
_NODES = re.compile(r"[\w.,\[\]-]{1,200000}", re.ASCII)
_ELAPSED = re.compile(r"(?:([0-9]{1,4})-)?(?:([0-9]{1,4}):)?([0-9]{1,2}):([0-9]{2})")
_LONGEST_TEXT = 200
_YEAR_2200 = 7_258_118_400


def column_of(heading: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[^a-z]", "", heading.lower()))


def run_of(row: Mapping[str, str]) -> tuple[Record | None, list[str]]:
    """With what was wrong in it. There is no record for a step of a job, or for a job that has not started."""
    label = row.get("id", "").strip()
    job = row.get("raw_id", "").strip() or label
    known = {name: text.strip() for name, text in row.items() if text.strip().lower() not in _NOTHING}
    # Such as `CANCELLED by 1000`, which a narrow column cuts to `CANCELLED+`.
    state = known.get("state", "").partition(" ")[0].rstrip("+")
    state = _CODES.get(state, state.lower())
    never_ran = state == "cancelled" and "nodes" in row and "nodes" not in known
    if state == "pending" or never_ran or _STEP.fullmatch(job):
        return None, []
    if not _ID.fullmatch(job):
        return None, [f"{excerpt(job)} is not a job id"]
    texts = {"user": known.get("user"), "account": known.get("account"), "name": row.get("name"), "state": state}
    values: dict[str, Value] = {name: plain for name, text in texts.items() if (plain := _plain(text or ""))}
    problems = []
    for name in ("uid", "nodes", "start", "end", "elapsed"):
        if name in known and not (name == "end" and state in _UNFINISHED):
            try:
                values |= _value(name, known[name])
            except ValueError as error:
                problems.append(f"job {job}: {name}: expected {error}, not {excerpt(known[name])}")
    names: dict[str, Value] = {"job": job, "label": label} if label != job and _ID.fullmatch(label) else {"job": job}
    return Record("job_run", "slurm", names, values), problems


def _plain(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text.strip()[:_LONGEST_TEXT])


def _value(name: str, text: str) -> dict[str, Value]:
    """Raises ValueError with what it expected."""
    if name == "uid":
        if (uid := count(text)) is None or uid >= 2**32:
            raise ValueError("a number")
        return {name: uid}
    if name == "nodes":
        # squeue's column NODES is their number, and a reason for waiting is in brackets.
        if text.isdigit() or text.startswith("("):
            return {}
        if not _NODES.fullmatch(nodes := re.sub(r"[\s;,]+", ",", text)):
            raise ValueError("names such as node[01-16]")
        return {name: nodes}
    if name == "elapsed":
        if not (found := _ELAPSED.fullmatch(text)):
            raise ValueError("a duration such as 1-02:03:04")
        parts = zip(found.groups("0"), (86400, 3600, 60, 1), strict=True)
        return {"elapsed_seconds": sum(int(part) * seconds for part, seconds in parts)}
    return _time(name, text)


def _time(name: str, text: str) -> dict[str, Value]:
    if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", text) and float(text) < _YEAR_2200:
        return {name: int(float(text))} if float(text) else {}
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = None
    if not time or not 1970 < time.year < 2200:
        raise ValueError("a time such as 2026-01-31T14:00:00Z or 1769868000")
    return {name: int(time.timestamp())} if time.tzinfo else {f"local_{name}": time.isoformat(timespec="seconds")}
