"""Polling a Lustre node with one `lctl get_param`."""

import shlex

from collectors.lustre._parameters import split_parameters
from collectors.lustre._parser import SOURCE, gather
from collectors.records import CollectionError, Report
from collectors.sources import ServerSource
from collectors.transports import CommandResult

# The same list for every role: what does not apply to a node matches nothing and costs nothing.
_PATTERNS = (
    *("version", "health_check", "memused", "lnet_memused", "nis"),
    *(f"osd-*.*.{leaf}" for leaf in ("kbytestotal", "kbytesfree", "kbytesavail", "filestotal", "filesfree")),
    *("osd-*.*.fstype", "osd-*.*.mntdev", "mgs.MGS.filesystems"),
    *(f"obdfilter.*.{leaf}" for leaf in ("stats", "recovery_status", "num_exports", "degraded")),
    *(f"mdt.*.{leaf}" for leaf in ("md_stats", "recovery_status", "num_exports")),
    *(f"{node}.*.{leaf}" for node in ("mds.MDS", "ost.OSS") for leaf in ("stats", "threads_started", "threads_max")),
)
_NO_MATCH = 2
_NOT_FOUND = 127
_FILE = "lctl get_param"


def _command(sudo: str) -> str:
    return f"command -v lctl >/dev/null || exit {_NOT_FOUND}; {sudo}lctl get_param {shlex.join(_PATTERNS)}"


def _parse(result: CommandResult) -> Report:
    if result.status == _NOT_FOUND:
        return Report(complete={SOURCE})
    report = Report()
    parameters = list(split_parameters(result.stdout, _FILE, report))
    complaints = [line for line in result.stderr.splitlines() if line and "No such file" not in line]
    finished = result.status in (0, _NO_MATCH)
    if not parameters and not finished:
        raise CollectionError(f"lctl failed with status {result.status}: {' '.join(complaints)[:300]}")
    if result.was_killed:
        # Lines lost from the end of a counter file would read as zeros.
        parameters.pop()
    for complaint in complaints[:5]:
        report.warn(_FILE, None, complaint[:300])
    if finished:
        report.complete.add(SOURCE)
    else:
        report.warn(_FILE, None, f"ended with status {result.status}; some values may be missing")
    gather(parameters, report)
    _note_hidden_counters(report)
    return report


def _note_hidden_counters(report: Report) -> None:
    serves_targets = any(record.kind in ("ost", "mdt") for record in report.records)
    if serves_targets and not any("requests" in record.values for record in report.records):
        report.warn(_FILE, None, "no RPC service counters: they are in debugfs, which needs `sudo = true`")


LUSTRE = ServerSource(SOURCE, _command, "/proc/filesystems", _parse)
