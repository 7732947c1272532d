"""The check on Pacemaker. Every node reports the whole cluster, so one view of each cluster is judged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result, Status, Urgency
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.models import Component, Reading

NODE_FENCED = Rule(
    name="node-fenced",
    urgency="ticket",
    meaning="A node of a Pacemaker cluster is offline, or was fenced. While it is unclean, this is a page.",
    advice="Read its console and its last kernel messages before it rejoins. Until then its partner has no cover.",
    hold=90,
)
NODE_STANDBY = Rule(
    name="node-standby",
    urgency="ticket",
    meaning="A node is in standby, or it or its cluster is in maintenance mode, so targets cannot fail over.",
    advice="End that once the work is done: `pcs node unstandby`, `pcs node unmaintenance`, or unset maintenance-mode.",
    hold=3600,
)
RESOURCE_FAILED = Rule(
    name="resource-failed",
    urgency="ticket",
    meaning="Pacemaker counts a failure of a resource, or one that should run is stopped.",
    advice="Find the cause in Pacemaker's log, then run `pcs resource cleanup`: a fail count can block a failover.",
    hold=120,
)
NO_QUORUM = Rule(
    name="no-quorum",
    urgency="page",
    meaning="A cluster has no quorum, so it stops or freezes its resources and fails nothing over.",
    advice="Bring its other nodes back, or mend the Corosync network. See `corosync-quorumtool -s`.",
    hold=90,
)
FENCING_DISABLED = Rule(
    name="fencing-disabled",
    urgency="ticket",
    meaning="A cluster does not fence, so two servers could mount one target and ruin it.",
    advice="Set up fence devices, and set stonith-enabled=true.",
    hold=600,
)


def check_pacemaker(context: Context) -> Result:
    readings = expected("host").filter(aspect="pacemaker")
    clusters: dict[tuple[str, ...], list[Reading]] = defaultdict(list)
    for reading in readings.order_by("component__name"):
        clusters[tuple(reading.component.attributes["cluster_nodes"])].append(reading)
    names = {form for nodes in clusters for node in nodes for form in (node, _short(node))}
    known = dict(Component.objects.filter(kind="host", key__in=names, retired_at=None).values_list("key", "id"))
    problems: list[Problem] = []
    for nodes, views in clusters.items():
        # Pacemaker and the site file may differ in whether they give the domain.
        hosts = known | {_short(view.component.key): view.component_id for view in views}
        problems += _Cluster(nodes, views, hosts, context.now).problems()
    return Result("Pacemaker clusters", len(clusters), problems + staleness(readings, context.now, ["pacemaker"]))


def _short(name: str) -> str:
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]


class _Cluster:
    def __init__(self, nodes: tuple[str, ...], views: list[Reading], hosts: Mapping[str, int], now: datetime) -> None:
        self._name, self._views, self._hosts, self._now = f"the cluster of {some_of(nodes)}", views, hosts, now
        # A dead node's last view is soon wrong, and a node without quorum knows least. Among equals the first by
        # name wins, and not the newest, so that a split cluster's problems stay steady.
        self._view = min(
            views,
            key=lambda view: (
                bool(view.missing_since),
                view.is_stale(now) or bool(view.source.error),
                "resources" not in view.values,
                view.values.get("quorum") is False,
            ),
        )
        self._values = self._view.values

    def problems(self) -> Iterator[Problem]:
        values = self._values
        if self._view.missing_since or self._view.is_stale(self._now):
            yield from self._stopped_nodes()
        if self._view.missing_since:
            return
        if values.get("fencing_enabled") is False:
            yield self._problem(FENCING_DISABLED, "warning", f"{self._name} has fencing switched off")
        ignores_quorum = values.get("no_quorum_policy") == "ignore" and "coordinator" in values
        if values.get("quorum") is False and not ignores_quorum:
            # Its absent nodes and stopped resources are the same fault.
            unseen = some_of(values.get("offline_nodes", []))
            text = f"{self._name} has no quorum" + (f"; {self._view.component} cannot see {unseen}" if unseen else "")
            yield self._problem(NO_QUORUM, "critical", text)
            return
        yield from self._nodes()
        yield from self._resources()

    def _stopped_nodes(self) -> Iterator[Problem]:
        """With no running node to say that they are offline."""
        for view in self._views:
            if view.missing_since:
                text = f"{view.component} stopped running Pacemaker {ago(view.missing_since, self._now)}"
                advice = "Start it with `pcs cluster start`."
                yield NODE_FENCED.problem("warning", text, view.component_id, part="stopped", advice=advice)

    def _nodes(self) -> Iterator[Problem]:
        unclean, offline = self._values.get("unclean_nodes", []), self._values.get("offline_nodes", [])
        for node in unclean:
            text = f"{node} is unclean in Pacemaker: its targets cannot move until it has been fenced"
            advice = "Check its fence device. Once it is surely off, `pcs stonith confirm` lets its targets move."
            yield self._problem(NODE_FENCED, "critical", text, node, advice=advice, urgency="page")
        for node in (each for each in offline if each not in unclean):
            fenced = "was fenced, and " if node in self._values.get("fenced_nodes", []) else ""
            yield self._problem(NODE_FENCED, "warning", f"{node} {fenced}is offline in Pacemaker", node)
        if self._values.get("maintenance_mode"):
            yield self._problem(NODE_STANDBY, "warning", f"{self._name} is in maintenance mode", part="cluster")
            return
        held = {node: state for state in ("maintenance", "standby") for node in self._values.get(f"{state}_nodes", [])}
        for node, state in held.items():
            if node not in offline:
                yield self._problem(NODE_STANDBY, "warning", f"{node} is in {state} in Pacemaker", node)

    def _resources(self) -> Iterator[Problem]:
        stopped = self._values.get("stopped_resources", [])
        failures: dict[str, dict[str, str]] = defaultdict(dict)
        for failure in self._values.get("failures", []):
            resource, _, rest = failure.partition(" on ")
            node, _, reason = rest.partition(": ")
            failures[node][resource] = reason
        for node, reasons in failures.items():
            told = [f"{name} ({why}{'; now stopped' if name in stopped else ''})" for name, why in reasons.items()]
            status: Status = "warning" if reasons.keys().isdisjoint(stopped) else "critical"
            text = f"Pacemaker counts a failure on {node} of {some_of(told)}"
            yield self._problem(RESOURCE_FAILED, status, text, node)
        unexplained = [name for name in stopped if not any(name in reasons for reasons in failures.values())]
        if unexplained and not self._values.get("unclean_nodes") and not self._values.get("maintenance_mode"):
            text = f"{self._name} should run {some_of(unexplained)}, and does not"
            advice = "`crm_resource --why` says what holds a resource back."
            yield self._problem(RESOURCE_FAILED, "critical", text, part="stopped", advice=advice)

    def _problem(
        self,
        rule: Rule,
        status: Status,
        text: str,
        node: str = "",
        *,
        part: str = "",
        advice: str | None = None,
        urgency: Urgency | None = None,
    ) -> Problem:
        """It is about `node`'s server if that is known, and else about the cluster's first, whoever reported it."""
        host = self._hosts.get(node) or self._hosts.get(_short(node))
        text += as_of(self._view, self._now)
        if not host:
            host, part = self._views[0].component_id, part or node
        return rule.problem(status, text, host, part=part, advice=advice, urgency=urgency)


CHECKS = (
    Check("pacemaker", check_pacemaker, (NODE_FENCED, NODE_STANDBY, RESOURCE_FAILED, NO_QUORUM, FENCING_DISABLED)),
)
