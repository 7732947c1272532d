"""Timing a names-only listing of a directory on each MDT, and apart from that, `stat` on a few of its files.

A client keeps a directory's pages for as long as it holds the directory's lock. Dropping either takes root and a
write that touches other users' caches. So the probe drops nothing: the client's `lru_max_age` lets the lock lapse
between runs, and the probe checks that it had to take a lock anew.

The reply has a line for each step: `MDT STEP STATUS [STARTED ENDED COUNT [LOCKS-BEFORE LOCKS-AFTER]]`.
"""

import math
import re
import shlex
from collections.abc import Mapping

from collectors.records import CollectionError, Record, Report
from collectors.sources import ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

PROBE = "probe"

_NAMESPACES = "/sys/fs/lustre/ldlm/namespaces"
# Given the MDT, its directory and the size of the sample. `ls -f` neither sorts nor looks at the files.
_LISTING = (
    f'locks() {{ cat {_NAMESPACES}/"$1"-mdc-*/lock_count | awk "{{ n += \\$1 }} END {{ print n + 0 }}"; }}; '
    'held=$(locks "$1"); started=$(date +%s.%N); '
    'count=$({ ls -f -b -- "$2/" || echo /; } | awk "/^[/]/ { bad = 1 } END { print bad ? -1 : NR }"); '
    'ended=$(date +%s.%N); [ "$count" -ge 0 ] && echo "$started $ended $count $held $(locks "$1")"'
)
_STAT = (
    'cd -- "$2" || exit 1; set -f; set -- $(ls -f -b | grep -x "[[:alnum:]_][[:alnum:]_.-]*" | head -n "$3"); '
    '[ $# -gt 0 ] || exit 1; started=$(date +%s.%N); stat -c %s -- "$@" >/dev/null && echo "$started $(date +%s.%N) $#"'
)
_INDEX = 'lfs getstripe --mdt-index "$2"'
# A process that is stuck in the kernel outlives even KILL. `timeout` then kills itself, and leaves it behind with
# the guard's lock. The `cat` keeps it from holding the reply's pipe, so the reply ends all the same.
_STEP = (
    'step() { said=$(timeout -s KILL "$1" sh -c "{ $3; } | cat" probe "$4" "$5" "$6" 2>/dev/null); '
    'echo "$4 $2 $? $said"; [ -n "$said" ]; }'
)
_KILLED = ("124", "137")
_NOT_FOUND = "127"
_INDEX_SECONDS = 5
_TIME = r"[0-9]{1,11}\.[0-9]{1,9}"
_LINE = re.compile(
    r"(?P<target>(?P<filesystem>[\w-]{1,64})-MDT(?P<index>[0-9a-f]{4})) (?P<step>listing|stat|index) (?P<status>[0-9]+)"
    rf"(?: (?P<started>{_TIME}) (?P<ended>{_TIME}))?(?: (?P<count>[0-9]{{1,12}}))?"
    r"(?: (?P<held>[0-9]{1,12}) (?P<holds>[0-9]{1,12}))? *",
    re.ASCII,
)


def probe_source(directories: Mapping[str, str], *, stats: int = 20, hang_after: float = 30) -> ServerSource:
    """`directories` has the path on the client for each MDT's name."""
    limit = math.ceil(hang_after)
    runs = []
    for target, path in directories.items():
        arguments = shlex.join([target, path, str(stats)])
        steps = [f'step {limit} listing "$listing" {arguments}']
        steps += [f'step {limit} stat "$stat" {arguments}'] * bool(stats)
        steps += [f'step {_INDEX_SECONDS} index "$index" {arguments}']
        # Side by side, so that one MDT that hangs does not hide the others.
        runs.append(f"{{ {' && '.join(steps)}; }} &")
    scripts = {"listing": _LISTING, "stat": _STAT, "index": _INDEX}
    settings = "; ".join(f"{name}={shlex.quote(script)}" for name, script in scripts.items())
    command = f"{settings}; {_STEP}; {' '.join(runs)} wait"
    return ServerSource(
        PROBE,
        lambda _: command,
        "/proc/sys/kernel/ostype",
        _parse,
        by_default=False,
        least_interval=300,
        least_timeout=2 * limit + _INDEX_SECONDS + 10,
    )


def _parse(result: CommandResult) -> Report:
    result.require_status(0)
    report = Report()
    records: dict[str, Record] = {}
    for number, line in enumerate(result.stdout.splitlines(), 1):
        if not (found := _LINE.fullmatch(line)):
            report.warn(PROBE, number, f"not a line of the probe: {excerpt(line)}")
            continue
        if found["status"] == _NOT_FOUND:
            raise CollectionError("the client has no `timeout` (from coreutils), which ends a probe that hangs")
        target = found["target"]
        record = records.setdefault(target, Record(PROBE, PROBE, {"target": target, "filesystem": found["filesystem"]}))
        if trouble := _take(found, record):
            report.warn(PROBE, number, f"{target}: {trouble}")
    if not result.stdout:
        raise CollectionError("it has no directory to list; give `probe.directories` in the site file")
    report.records = list(records.values())
    if records:
        report.complete.add(PROBE)
    return report


def _take(found: re.Match[str], record: Record) -> str:
    """Puts one step's values into the record, and says what is wrong with it."""
    step, values = found["step"], record.values
    if step == "index":
        if found["count"] and int(found["count"]) != int(found["index"], 16):
            # The times are another MDT's.
            values.pop("listing_seconds", None)
            values.pop("stat_seconds", None)
            return (
                f"its directory is on MDT {int(found['count'])}; make one with `lfs mkdir -i {int(found['index'], 16)}`"
            )
    elif found["status"] in _KILLED:
        values["hung"] = step
    elif found["status"] != "0" or not (found["ended"] and found["count"]):
        return "cannot list its directory" if step == "listing" else "cannot `stat` the files in its directory"
    elif step == "listing" and found["held"] == found["holds"] != "0":
        values["cached"] = True
        return "the listing came from the client's cache; set `ldlm.namespaces.*.lru_max_age` well under the interval"
    elif (seconds := float(found["ended"]) - float(found["started"])) >= 0 and "cached" not in values:
        values[f"{step}_seconds"] = round(seconds, 6)
        if step == "listing":
            values["entries"] = max(int(found["count"]) - 2, 0)
    return ""
