"""What is polled on a Lustre node, and how often."""

import re
import shlex
from collections.abc import Callable
from functools import partial

from collectors.lustre._commands import EXPORT_SUMS, LEAN_JOBS, PEER_SUMS, RPC_SUMS, Parameters, filtered
from collectors.lustre._counters import NEGATIVE
from collectors.lustre._df_source import LFS_DF
from collectors.lustre._histograms import RPC_TOTALS
from collectors.lustre._lnet import STATISTICS
from collectors.lustre._node import SOURCE
from collectors.lustre._parser import HOST_SETTINGS, TARGET_SETTINGS
from collectors.lustre._reader import Reader
from collectors.lustre._tallies import Tallies
from collectors.records import CollectionError, Report
from collectors.sources import ABSENT, ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult


def _each(folders: str, leaves: str) -> tuple[str, ...]:
    return tuple(f"{folder}.{leaf}" for folder in folders.split() for leaf in leaves.split())


_SERVICE = "stats threads_started threads_max"
_OFTEN = (
    *("version", "health_check", "memused", "lnet_memused", "nis", "stats"),
    *_each("osd-*.*", "kbytestotal kbytesfree kbytesavail filestotal filesfree fstype mntdev"),
    *_each("mgs.MGS", "filesystems num_exports"),
    *_each("obdfilter.*", "stats recovery_status num_exports degraded"),
    *_each("mdt.*", "md_stats recovery_status num_exports"),
    *_each("mds.MDS.* ost.OSS.*", _SERVICE),
    "llite.*.stats",
)
_DETAIL = (
    *("devices", "nis", "routes", "routers", "buffers", *HOST_SETTINGS),
    *(f"{layer}.*.{leaf}" for layer, leaves in TARGET_SETTINGS.items() for leaf in leaves),
    *_each("osd-*.*", "stats brw_stats"),
    *_each("obdfilter.*", "tot_dirty tot_granted tot_pending eviction_count"),
    *_each("ldlm.namespaces.filter-* ldlm.namespaces.mdt-*", "lock_count lock_timeouts"),
    *_each("ldlm.services.* mgs.MGS.mgs", _SERVICE),
    *_each("osp.*", "active max_create_count prealloc_status sync_changes destroys_in_flight"),
    *("mdt.*.eviction_count", "mdd.*.changelog_users", "mgs.MGS.filesystems", "mgs.MGS.live.*"),
)
_CLIENT = _each("osc.* mdc.*", "import active stats")
_RPCS = _each("osc.* mdc.*", "rpc_stats state")
_JOBS = _each("obdfilter.* mdt.*", "job_stats")
_EXPORTS = ("peers", "mdt.*.exports.*.uuid", *_each("obdfilter.* mdt.*", "exports.*.stats"))
_QUOTAS = (
    *_each("osd-*.*.quota_slave", "acct_user acct_group acct_project"),
    *_each("qmt.*.dt-* qmt.*.md-0x0", "glb-usr glb-grp glb-prj"),
)
_LNETCTL = (("lnetctl", "stats", "show"), ("lnetctl", "net", "show", "-v", "4"))
_PEERS = ("lnetctl", "peer", "show", "-v", "4")
_HAS_LNETCTL = f"command -v lnetctl >/dev/null && [ -d /sys/module/lnet ] || exit {ABSENT}"

_LCTL = "lctl get_param"
_IN_DEBUGFS = "they are in debugfs, which needs `sudo = true`"
_NO_MATCH = 2
_EXPECTED_COMPLAINT = re.compile(r"No such file|^find: ./sys/kernel/debug.*Permission denied")
_JOB_TARGET = re.compile(r"^(?:obdfilter|mdt)\.([^.\s]+)\.job_stats=", re.MULTILINE)
_PIECE = re.compile(r"(?s:.{1,262144}).*\n?")
_TARGETS = ("ost", "mdt", "mgt")
_OF_RPCS = (*RPC_TOTALS, "latest_evictions")


def _parse(source: str, kinds: tuple[str, ...], result: CommandResult, program: str = _LCTL) -> Report:
    """Gives the records of the kinds that this source is for, and tables of jobs, clients and quota owners."""
    if result.status == ABSENT:
        return Report(complete={source})
    complaints = [line for line in result.stderr.splitlines() if line and not _EXPECTED_COMPLAINT.search(line)]
    # find ends with 1 for each of Lustre's folders that this release does not have.
    finished = result.status in (0, _NO_MATCH) or (result.status == 1 and "find: " in result.stderr)
    if not finished and "=" not in result.stdout and ":\n" not in result.stdout:
        raise CollectionError(f"{program} failed with status {result.status}: {' '.join(complaints)[:300]}")
    reader, tallies = Reader(program), Tallies()
    for piece in _PIECE.finditer(result.stdout):
        reader.feed(piece[0])
        if part := reader.take_part():
            tallies.add(part.records)
    report = reader.finish(was_cut=result.was_killed)
    tallies.add(report.records)
    for target in _JOB_TARGET.findall(result.stdout) if ".job_stats=" in result.stdout else ():
        tallies.expect_jobs(target)
    if not finished:
        report.warn(program, None, f"ended with status {result.status}; some values may be missing")
    elif result.status == 0 and not result.stdout.strip():
        report.warn(program, None, "the reply is empty")
    # A counter stays negative until its target is mounted again, and hides no component.
    if all(NEGATIVE in notice.message for notice in report.notices):
        report.complete.add(source)
    for complaint in complaints[:5]:
        report.warn(program, None, complaint[:300])
    report.records = [record for record in report.records if record.kind in kinds]
    for record in report.records:
        record.source = source
    report.records += tallies.records(source, is_whole=bool(report.complete))
    return report


def _parse_often(result: CommandResult) -> Report:
    report = _parse(SOURCE, ("host", *_TARGETS, "service", "client", "lnet"), result)
    targets = [record for record in report.records if record.kind in _TARGETS]
    if any(each.kind != "mgt" for each in targets) and not any("requests" in each.values for each in report.records):
        report.warn(_LCTL, None, f"no RPC service counters: {_IN_DEBUGFS}")
    elif [(each.kind, "memory_bytes" in each.values) for each in report.records] == [("host", True)]:
        report.warn(_LCTL, None, f"no LNet or client counters: {_IN_DEBUGFS}")
    for record in report.records:
        if record.kind == "host" and targets:
            record.values["targets"] = [str(each.id.get("target")) for each in targets]
    return report


def _lnetctl_command(sudo: str) -> str:
    return f"{_HAS_LNETCTL}; {' && '.join(sudo + shlex.join(words) for words in _LNETCTL)}"


def _parse_lnetctl(result: CommandResult) -> Report:
    report = _parse("lnet", ("lnet", "nid"), result, "lnetctl")
    report.records = [record for record in report.records if record.id.get("nid") != "0@lo"]
    for record in report.records:
        if record.kind == "lnet":
            # The `lustre` source has these, and they would be counted twice.
            record.values = {name: each for name, each in record.values.items() if name not in STATISTICS.values()}
    return report


def _peers_command(sudo: str) -> str:
    return f"{_HAS_LNETCTL}; {filtered(sudo + shlex.join(_PEERS), PEER_SUMS)}"


def _parse_peers(result: CommandResult) -> Report:
    # The filter prints its sums whatever became of lnetctl, and those of a part would pass for the whole.
    if result.status not in (0, ABSENT):
        raise CollectionError(f"lnetctl peer show failed with status {result.status}: {excerpt(result.stderr)}")
    report = _parse("lnet-peers", ("lnet",), result, "lnetctl")
    if result.status == 0 and not any("peers" in record.values for record in report.records):
        raise CollectionError(f"lnetctl peer show gave no list of peers: {excerpt(result.stderr or result.stdout)}")
    return report


def _parse_rpcs(result: CommandResult) -> Report:
    report = _parse("lustre-rpcs", ("client",), result)
    for record in report.records:
        # The filter has folded the imports into one.
        record.values = {name: each for name, each in record.values.items() if name in _OF_RPCS}
    return report


def _source(
    name: str,
    lock_path: str,
    parameters: Parameters,
    kinds: tuple[str, ...] = (),
    *,
    parse: Callable[[CommandResult], Report] | None = None,
    least_interval: float = 0,
    by_default: bool = True,
    heavy: bool = False,
) -> ServerSource:
    return ServerSource(
        name,
        parameters.command,
        lock_path,
        parse or partial(_parse, name, kinds),
        privileged=parameters.privileged,
        programs=(("awk", "gawk"),) if "awk" in parameters.filter else (),
        by_default=by_default,
        least_interval=least_interval,
        heavy=heavy,
    )


_opt_in = partial(_source, by_default=False, heavy=True)

LUSTRE = _source(SOURCE, "/proc/filesystems", Parameters(_OFTEN), parse=_parse_often)
SERVER_SOURCES = (
    LUSTRE,
    _source(
        "lustre-detail",
        "/proc/stat",
        Parameters(_DETAIL),
        ("host", *_TARGETS, "service", "lnet", "nid"),
        least_interval=60,
    ),
    _source("lustre-jobs", "/proc/version", Parameters(_JOBS, LEAN_JOBS), least_interval=60, heavy=True),
    _opt_in("lustre-client", "/proc/cmdline", Parameters(_CLIENT), ("client",), least_interval=60),
    _opt_in("lustre-exports", "/proc/consoles", Parameters(_EXPORTS, EXPORT_SUMS), ("mdt", "lnet"), least_interval=300),
    _opt_in("lustre-quotas", "/proc/execdomains", Parameters(_QUOTAS, ("tr", "-s", " ")), least_interval=3600),
    ServerSource(
        "lnet",
        _lnetctl_command,
        "/proc/interrupts",
        _parse_lnetctl,
        privileged=_LNETCTL,
        programs=(("lnetctl", "lustre"),),
        by_default=False,
        least_interval=60,
    ),
    _opt_in("lustre-rpcs", "/proc/crypto", Parameters(_RPCS, RPC_SUMS), parse=_parse_rpcs, least_interval=300),
    LFS_DF,
    ServerSource(
        "lnet-peers",
        _peers_command,
        "/proc/ioports",
        _parse_peers,
        privileged=(_PEERS,),
        programs=(("lnetctl", "lustre"), ("awk", "gawk")),
        by_default=False,
        least_interval=300,
        heavy=True,
    ),
)
