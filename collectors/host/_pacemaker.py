"""`crm_mon`'s XML: `--as-xml` of Pacemaker 1.1, and `--output-as=xml` of 2.0.3 and later."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from collectors.host._values import known, label
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ABSENT, ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult

_SOURCE = "pacemaker"
_NEW = ("crm_mon", "--output-as=xml", "--inactive")
_OLD = ("crm_mon", "--as-xml", "--inactive")
# Pacemaker 2 and 1.1 each have their own status for a node on which the cluster is not running.
_NOT_RUNNING = (102, 107)
_MAX_DEPTH = 20
_ROOT = re.compile(r"^[ \t]*(?:<\?xml[^>]{0,100}>[ \t]*)?(<(?:crm_mon|pacemaker-result)[\s>])", re.MULTILINE)
_OPERATION = re.compile(r"_(?:migrate_to|migrate_from|last_failure|[a-z-]+)_[0-9]+$")
_NODE_STATES = ("online", "offline", "unclean", "standby", "maintenance")


class _Finished(Exception):
    """Reading stops here. With a message, that is before the document's end."""


def recognises(text: str) -> bool:
    return bool(_ROOT.search(text[:4096]))


def parse(text: str, file: str) -> Report:
    """A record for each node and resource, and one that sums up the cluster as the reporting node sees it."""
    report = Report()
    root, is_whole = _read_xml(text, file, report)
    nodes = [_node(each) for each in root.iterfind("nodes/node[@name]")]
    resources = list(_resources(root))
    report.records += nodes + resources
    if root.find("nodes") is not None and nodes:
        report.records.append(_cluster(root, nodes, resources, is_whole))
    elif not report.notices:
        errors = [label(each.text) for each in root.iter("error")]
        report.warn(file, None, f"crm_mon lists no nodes: {'; '.join(errors) or 'it gives no reason'}")
    return report


def _read_xml(text: str, file: str, report: Report) -> tuple[Element, bool]:
    """The sections that were read to their end, and whether that is all of them."""
    root, builder, depth = Element("root"), TreeBuilder(), 0
    found = _ROOT.search(text)
    if not found:
        report.warn(file, 1, f"expected crm_mon's XML: {excerpt(text[:200])}")
        return root, False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > _MAX_DEPTH:
            raise _Finished(f"nested deeper than the limit of {_MAX_DEPTH}")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        element, depth = builder.end(tag), depth - 1
        if depth == 1:
            root.append(element)
        elif depth == 0:
            raise _Finished

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    try:
        # Starting at the root element leaves out a prompt, and any DTD, so no entity is ever defined.
        parser.Parse(text[found.start(1) :], True)
    except (_Finished, expat.ExpatError) as stop:
        cause = expat.ErrorString(stop.code) if isinstance(stop, expat.ExpatError) else str(stop)
        if cause:
            line = text.count("\n", 0, found.start(1)) + parser.CurrentLineNumber
            report.warn(file, min(line, text.count("\n") + 1), f"the XML is cut short or garbled: {cause}")
    return root, depth == 0


def _flag(element: Element | None, name: str) -> bool | None:
    return None if element is None else {"true": True, "false": False}.get(element.get(name, ""))


def _node(element: Element) -> Record:
    flags = {name: _flag(element, name) for name in ("online", "unclean", "standby", "maintenance", "pending")}
    if _flag(element, "standby_onfail"):
        flags["standby"] = True
    values = known(**flags, resources_running=count(element.get("resources_running", "")))
    names = known(type=label(element.get("type"))) | {"node": label(element.get("name"))}
    return Record("cluster_node", _SOURCE, names, values)


def _resources(root: Element) -> Iterator[Record]:
    """One for each name, so the instances of a clone count together."""
    instances: dict[str, list[Element]] = {}
    # `--group-by-node` lists the running resources under their nodes.
    places = {each: [node] for node in root.iterfind("nodes/node") for each in node.iterfind("resource")}
    for element in root.iterfind(".//resource[@id]"):
        instances.setdefault(_resource_name(element.get("id")), []).append(element)
    switched_off = {
        member
        for parent in root.iterfind("resources//*")
        if _flag(parent, "disabled") or parent.get("target_role", "").lower() == "stopped"
        for member in parent.iter("resource")
    }
    # A group's members start in order, so none starts behind one that is switched off.
    for group in root.iter("group"):
        first = next((place for place, member in enumerate(group) if member in switched_off), len(group))
        switched_off.update(group[first:])
    for name, elements in instances.items():
        hosts = [label(node.get("name")) for each in elements for node in places.get(each) or each.iterfind("node")]
        values: dict[str, Value] = {
            "active": any(_flag(each, "active") for each in elements),
            "failed": any(_flag(each, "failed") and not _flag(each, "failure_ignored") for each in elements),
            "disabled": all(each in switched_off or _flag(each, "orphaned") for each in elements),
            "managed": all(_flag(each, "managed") is not False for each in elements),
            "nodes": list(dict.fromkeys(hosts)),
        }
        names = known(agent=label(elements[0].get("resource_agent"))) | {"resource": name}
        yield Record("cluster_resource", _SOURCE, names, values)


def _resource_name(text: str | None) -> str:
    return re.sub(r":[0-9]+$", "", label(text))


def _cluster(root: Element, nodes: list[Record], resources: list[Record], is_whole: bool) -> Record:
    coordinator, options = root.find("summary/current_dc"), root.find("summary/cluster_options")
    fencing = _flag(options, "fencing-enabled")
    values = known(
        coordinator=label(coordinator.get("name")) if coordinator is not None else None,
        # Without a coordinator there is no word of quorum, and nothing is decided.
        quorum=_flag(coordinator, "present") and _flag(coordinator, "with_quorum"),
        no_quorum_policy=label(options.get("no-quorum-policy")) if options is not None else None,
        fencing_enabled=_flag(options, "stonith-enabled") if fencing is None else fencing,
        maintenance_mode=_flag(options, "maintenance-mode"),
    )
    states = {
        str(node.id["node"]): node.values | {"offline": node.values.get("online") is False}
        for node in nodes
        # A node that is joining is neither up nor down.
        if not node.values.get("pending")
    }
    lists = {f"{state}_nodes": [name for name, own in states.items() if own.get(state)] for state in _NODE_STATES}
    # Pacemaker 2.0.0 to 2.0.2 say `state`.
    fenced = [each for each in root.iter("fence_event") if "success" in (each.get("status"), each.get("state"))]
    lists["fenced_nodes"] = sorted({label(each.get("target")) for each in fenced})
    lists["failures"] = _failures(root, resources)
    some_node_is_out = bool(lists["offline_nodes"] or lists["standby_nodes"])
    lists["stopped_resources"] = [
        str(each.id["resource"])
        for each in resources
        if each.values["managed"] and not (each.values["active"] or each.values["disabled"])
        # A node's fence device is often allowed to run only on its partner.
        if not (some_node_is_out and str(each.id.get("agent")).startswith("stonith:"))
    ]
    values |= {name: names for name, names in lists.items() if names}
    if is_whole:
        values["resources"] = len(resources)
    names = known(pacemaker_version=label(coordinator.get("version")) if coordinator is not None else None)
    return Record("cluster", _SOURCE, names | {"cluster_nodes": sorted(str(each.id["node"]) for each in nodes)}, values)


def _failures(root: Element, resources: list[Record]) -> list[str]:
    """`RESOURCE on NODE: reason`, from the three places that tell of one. The later place says more."""
    reasons: dict[tuple[str, str], str] = {}
    for resource in resources:
        if resource.values["failed"] and isinstance(hosts := resource.values["nodes"], list):
            reasons |= {(str(resource.id["resource"]), host): "failed" for host in hosts}
    for node in root.iterfind("node_history/node"):
        for history in node.iterfind("resource_history[@fail-count]"):
            if (times := label(history.get("fail-count"))) != "0":
                reasons[_resource_name(history.get("id")), label(node.get("name"))] = f"fail count {times}"
    for failure in root.iterfind("failures/failure"):
        name = _resource_name(_OPERATION.sub("", label(failure.get("op_key") or failure.get("id"))))
        reason = label(failure.get("exitreason"))
        outcome = label(failure.get("exitstatus")) if reason in ("", "none") else reason
        reasons[name, label(failure.get("node"))] = f"{label(failure.get('task')) or 'an action'} gave {outcome}"
    return [f"{name} on {node}: {reason}" for (name, node), reason in sorted(reasons.items())]


def _command(sudo: str) -> str:
    return (
        f"command -v crm_mon >/dev/null || exit {ABSENT}; "
        f"if crm_mon --help-all 2>&1 | grep -q output-as; then {sudo}{' '.join(_NEW)}; else {sudo}{' '.join(_OLD)}; fi"
    )


def _parse_reply(result: CommandResult) -> Report:
    said = result.stderr + result.stdout
    if result.status == ABSENT or (result.status in _NOT_RUNNING and "ermission" not in said):
        return Report(complete={_SOURCE})
    report = parse(result.stdout, "crm_mon")
    report.records = [record for record in report.records if record.kind == "cluster"]
    if not report.records:
        cause = result.stderr.strip()[:300] or report.notices[0].message
        raise CollectionError(f"crm_mon, which needs root or the group haclient, gave no cluster: {cause}")
    if not report.notices:
        report.complete.add(_SOURCE)
    return report


PACEMAKER = ServerSource(
    _SOURCE,
    _command,
    "/proc/meminfo",
    _parse_reply,
    privileged=(_NEW, _OLD),
    programs=(("crm_mon", "pacemaker-cli"),),
    least_interval=60,
)
