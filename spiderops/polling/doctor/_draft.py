"""A first site file, from what the nodes turned out to have."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from collectors.records import Record
from collectors.registry import SERVER_SOURCES
from spiderops.nodesets import fold
from spiderops.polling.doctor._findings import findings
from spiderops.polling.doctor._survey import Survey, telling_programs
from spiderops.polling.doctor._trials import Trial, Visit

_ROLES = (
    "Metadata and object storage servers",
    "Metadata and management servers",
    "Object storage servers",
    "Lustre nodes with no target and several networks: routers, perhaps",
    "Lustre nodes with no target: standby servers, or clients",
    "Nodes without Lustre",
)
_CONTROLLERS = """\
# RAID arrays cannot be discovered from the servers. See arrays.md in the manual.
# [[controllers]]
# nodes = "ef[01-02]"
# driver = "eseries"
# urls = ["https://{node}-a:8443", "https://{node}-b:8443"]
# user = "monitor"
# password = { env = "ARRAY_PASSWORD" }

# To take the servers' logs. See logs.md in the manual.
# [syslog]
# listen = "0.0.0.0"
# allow = ["10.0.0.0/16"]
"""


def draft_site_file(visits: Sequence[Visit], ssh: Mapping[str, object]) -> str:
    """`ssh` has the keys with which the nodes were probed."""
    lines = [
        "# Drafted by `spiderops init`. Check it with `spiderops doctor --config FILE`.",
        f"name = {_toml(', '.join(_filesystems(visits)) or 'Lustre site')}",
        '# timezone = "America/New_York"  # for log lines that give no zone',
    ]
    if ssh:
        lines += ["", "[ssh]", *(f"{key} = {_toml(value)}" for key, value in ssh.items())]
    return "\n".join([*lines, *_reached(visits), *_unreached(visits), *_failover(visits), "", _CONTROLLERS])


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> list[str]:
    """A server's words must not get out of the comment."""
    clean = "".join(each if each.isprintable() else " " for each in text)
    return textwrap.wrap(clean, 116, initial_indent="# ", subsequent_indent="#   ", break_on_hyphens=False)


def _records(visit: Visit) -> list[Record]:
    return [record for trial in visit.trials for record in trial.report.records]


def _filesystems(visits: Sequence[Visit]) -> list[str]:
    targets = (record for visit in visits for record in _records(visit) if record.kind in ("ost", "mdt"))
    return sorted({str(record.id["filesystem"]) for record in targets if "filesystem" in record.id})


def _role(visit: Visit) -> str:
    lustre = [record for record in _records(visit) if record.source == "lustre"]
    kinds = {record.kind for record in lustre}
    lists = [nids for record in lustre if isinstance(nids := record.id.get("nids"), list)]
    networks = {nid.partition("@")[2] for nids in lists for nid in nids} - {"lo"}
    signs = ({"ost", "mdt"} <= kinds, bool(kinds & {"mdt", "mgt"}), "ost" in kinds, len(networks) > 1, bool(kinds))
    return _ROLES[[*signs, True].index(True)]


def _is_useful(trial: Trial, survey: Survey) -> bool:
    """One that fails is kept, and so is one that has its program but nothing to say yet, such as job statistics."""
    has_program = any(name in survey.programs for name in telling_programs(SERVER_SOURCES[trial.source]))
    return bool(trial.report.records or trial.report.notices or trial.error or trial.skipped or has_program)


def _reached(visits: Sequence[Visit]) -> Iterator[str]:
    groups: dict[tuple[str, tuple[str, ...]], list[Visit]] = defaultdict(list)
    for visit in visits:
        if visit.survey:
            useful = (trial for trial in visit.trials if _is_useful(trial, visit.survey))
            fails = any(trial.error and trial.source == "lustre" for trial in visit.trials)
            role = "Nodes on which Lustre could not be read" if fails else _role(visit)
            groups[role, tuple(trial.source for trial in useful)].append(visit)
    for (role, sources), members in sorted(groups.items(), key=lambda group: (*_ROLES, group[0][0]).index(group[0][0])):
        served = ", ".join(_filesystems(members))
        yield ""
        yield from _comment(f"{role} of {served}" if served else role)
        found = findings(members)
        for each in found:
            if each.level in ("failed", "warning"):
                yield from _comment(f"To fix on {each.nodes or 'this machine'}: {each.message}. {each.fix}")
        yield "[[servers]]"
        yield f"nodes = {_toml(fold(visit.node for visit in members))}"
        yield f"sources = {_toml(sources)}" if sources else "# No source found anything, so the usual ones are polled."
        if more := sorted({name for each in found if each.cause == "opt-in" for name in each.sources}):
            yield from _comment(f"These cost more, and could be added: {', '.join(more)}")


def _unreached(visits: Sequence[Visit]) -> Iterator[str]:
    if unreached := [visit for visit in visits if not visit.survey]:
        yield from (
            "",
            "# Not reached, so their role is unknown. They get the usual sources, and alert until they answer.",
        )
        for each in findings(unreached):
            if each.nodes:
                yield from _comment(f"{each.nodes}: {each.message}. {each.fix}")
        yield from ("[[servers]]", f"nodes = {_toml(fold(visit.node for visit in unreached))}")


def _failover(visits: Sequence[Visit]) -> Iterator[str]:
    seen_by: dict[str, set[str]] = defaultdict(set)
    for visit in visits:
        for record in _records(visit):
            if record.kind == "block_device" and "wwn" in record.id:
                seen_by[str(record.id["wwn"])].add(visit.node)
    sharing = {frozenset(nodes) for nodes in seen_by.values() if len(nodes) > 1}
    servers = {visit.node for visit in visits if _role(visit) in _ROLES[:3]}
    if sharing:
        yield ""
        sets = "; ".join(sorted(map(fold, sharing)))
        yield from _comment(f"These see the same volumes, so SpiderOps finds their failover by itself: {sets}")
    if alone := servers.difference(*sharing):
        yield ""
        yield from _comment(f"No shared volume shows on {fold(alone)}. If they fail over, say to whom, as in:")
        yield "# [topology]"
        yield f"# failover_pairs = {_toml([fold(sorted(alone)[:2]) if len(alone) > 1 else 'mds[1-2]'])}"
