"""Parameters and their names: as `lctl` prints them, from a file's path, or told from a bare value."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

TARGET = r"[A-Za-z0-9_-]{1,64}?-(?:OST|MDT)[0-9a-f]{4}"
FOLDERS = "obdfilter|mdt|mds|ost|mgs|mgc|mdd|mdc|osc|osp|lod|lov|lmv|llite|ldlm|qmt|osd-[a-z]+"

#: A line's number in its file, and its text.
Row = tuple[int, str]

_ROOT = re.compile(r"(?P<tree>(?:^|.*/))(?:(?:proc|sys)/fs|sys/kernel/debug|proc/sys)/(?:lustre|lnet)/(?P<name>.+)")
_ROOTLESS = re.compile(
    rf"(?P<tree>(?:^|.*?/))(?P<name>(?:{FOLDERS})/(?:{TARGET}|MGS|MDS|OSS|services|namespaces)/.+|health_check)"
)
_TIMES = r"(?:(?:snapshot|start|elapsed)_time(?: *+:)? ++[0-9.]+ \(?secs\.[un]secs\)?\s+){1,3}"
# How a value that was saved without its name begins. `{}` is a target, and `?` anything else that is not known.
_BARE = [
    (re.compile(start), name)
    for start, name in (
        (r"job_stats:|- job_id:", "{}.job_stats"),
        (r"status: (?:COMPLETE|INACTIVE|RECOVERING|WAITING)", "{}.recovery_status"),
        (r"(?:healthy|NOT HEALTHY|LBUG|device \S+ reported unhealthy) *(?:\n|$)", "health_check"),
        (rf"{_TIMES}(?:read|modify)[ _]RPCs[ _]in[ _]flight", "osc.?.rpc_stats"),
        (rf"{_TIMES}read +\| +write", "{}.brw_stats"),
        (rf"{_TIMES}req_waittime ", "ldlm.services.?.stats"),
        (r"snapshot_time +[0-9.]+ secs\.[un]secs", "{}.stats"),
        (r"current[ _]index: +[0-9]+\s+ID +index", "mdd.?.changelog_users"),
        (r"import:\s+name: ", "osc.?.import"),
        (r"current_state: [A-Z_]+\s+state_history:", "osc.?.state"),
        (r"fsname: \S+\s+flags: ", "mgs.MGS.live.?"),
        (r"usr_accounting:", "{}.quota_slave.acct_user"),
        (r"grp_accounting:", "{}.quota_slave.acct_group"),
        (r"prj_accounting:", "{}.quota_slave.acct_project"),
        (r"global_pool[0-9]+_(dt|md)_(usr|grp|prj)\s", r"qmt.?.\1-0x0.glb-\2"),
        (r"Routing (?:en|dis)abled\s+net +hops", "routes"),
        (r"ref +rtr_ref +alive", "routers"),
        (r"nid +status +alive +refs", "nis"),
        (r"nid +refs +state +last", "peers"),
        (r"pages +count +credits +min", "buffers"),
        (r"statistics:\s+msgs_alloc:|net:\s+- +net(?: type)?:|peer:\s+- +primary nid:", "lnetctl"),
        (r"global:\s+(?:numa_range|max_intf|max_interfaces):|route:\s+- +net:", "lnetctl"),
        (r"[0-9]+ (?:UP|ST|IN|AT|--) [a-z][a-z-]+ \S+ \S+ [0-9]+|devices:\s+- +index: [0-9]+\s+status:", "devices"),
        (rf"UUID +(?:1K-blocks|Inodes|bytes) +I?Used|{TARGET}_UUID +[0-9]", "lfs_df"),
    )
]
# A prompt or a title may stand above a bare value.
_MAX_LINES_ABOVE = 3


@dataclass(slots=True)
class Parameter:
    name: str
    file: str
    #: Non-blank lines of the value.
    lines: list[Row] = field(default_factory=list)
    #: Its last line is the file's, and has no line end. That is common, but it is also how a cut file ends.
    ends_abruptly: bool = False

    @property
    def text(self) -> str:
        return self.lines[0][1].strip() if self.lines else ""


def parameter_name(path: PurePath) -> tuple[str, str] | None:
    """The root of the copied tree that a file is in and the file's name for `lctl`, or None."""
    found = _ROOT.fullmatch(path.as_posix()) or _ROOTLESS.fullmatch(path.as_posix())
    if not found:
        return None
    return found["tree"], found["name"].removesuffix(".gz").replace("/", ".")


def guess_name(text: str, file: str) -> tuple[str, int] | None:
    """The name of a value that was saved without one, and how many non-blank lines stand above that value."""
    head = text[:8192]
    for above in range(_MAX_LINES_ABOVE + 1):
        head = head.lstrip()
        for start, name in _BARE:
            if found := start.match(head):
                return _with_target(found.expand(name), head, file), above
        head = head.partition("\n")[2]
    return None


def _with_target(name: str, head: str, file: str) -> str:
    named = re.search(r"(?<![A-Za-z0-9_])(?:[A-Za-z0-9_]+-)?(OST|MDT)[0-9a-f]{4}", PurePath(file).name)
    is_mdt = named[1] == "MDT" if named else re.search(r"^ *(open|close)\b", head, re.MULTILINE)
    target = named[0] if named else "?"
    if is_mdt:
        return name.replace("{}.stats", "{}.md_stats").format(f"mdt.{target}").replace("mdd.?", f"mdd.{target}")
    return name.format(f"obdfilter.{target}")
