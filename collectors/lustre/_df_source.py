"""Polling `lfs df`. The servers tell each target's space, so this keeps what only a client knows: its own view."""

from collections import defaultdict

from collectors.lustre._reader import parse_lustre
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ABSENT, ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_DF = "lustre-df"
_LISTS = ("degraded", "read_only", "no_create", "no_space", "no_inodes")
_INACTIVE = "inactive device"


def _df_command(_sudo: str) -> str:
    # A server's own targets are of type `lustre` too, but their device has no `:/`.
    start = f"command -v lfs >/dev/null && grep -qs '^[^ ]*:/[^ ]* [^ ]* lustre ' /proc/mounts || exit {ABSENT}"
    # Without --lazy it waits for every target that is down.
    return f"{start}; lfs df --lazy; lfs df --lazy -i"


def _parse_df(result: CommandResult) -> Report:
    """`lfs` ends with an error if one target does, so its status says little."""
    if result.status == ABSENT:
        return Report(complete={_DF})
    # The last line of a cut reply may have lost its flags.
    report = parse_lustre(result.stdout[: result.stdout.rfind("\n") + 1], "lfs df")
    targets: dict[str, list[Record]] = defaultdict(list)
    for record in report.records:
        if record.kind in ("ost", "mdt") and "filesystem" in record.id:
            targets[str(record.id["filesystem"])].append(record)
    sums = {str(each.id.get("filesystem")): each.values for each in report.records if each.kind == "filesystem"}
    if not targets:
        raise CollectionError(f"lfs df listed no target: {excerpt(result.stderr or result.stdout)}")
    is_whole = not report.notices
    report.records = []
    for filesystem, own in targets.items():
        values = sums.get(filesystem, {})
        if not {"total_bytes", "total_inodes"} <= values.keys():
            report.warn("lfs df", None, f"the list of {excerpt(filesystem)} is cut short")
        if is_whole and "total_bytes" in values:
            values["answering_targets"] = sum("total_bytes" in each.values for each in own)
        report.records.append(Record("client", _DF, {"filesystem": filesystem}, values | _notable(own)))
    if not report.notices:
        report.complete.add(_DF)
    return report


def _notable(targets: list[Record]) -> dict[str, Value]:
    found = {flag: [each for each in targets if flag in each.values] for flag in _LISTS}
    found["inactive"] = [each for each in targets if each.values.get("state") == _INACTIVE]
    found["silent"] = [each for each in targets if each.values.get("state", _INACTIVE) != _INACTIVE]
    return {f"{name}_targets": [str(each.id["target"]) for each in some] for name, some in found.items() if some}


LFS_DF = ServerSource(
    _DF,
    _df_command,
    "/proc/locks",
    _parse_df,
    programs=(("lfs", "lustre"),),
    by_default=False,
    least_interval=900,
    heavy=True,
)
