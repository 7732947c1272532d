"""What answers are made from. A large site's facts are shared between requests."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from django.db.models import Q
from django.utils import timezone

from collectors.reachability import REACHABILITY
from spiderops.alerts.checks import CHECKS, latest_result
from spiderops.alerts.results import Problem, Result
from spiderops.events.models import Incident
from spiderops.inventory.models import Pause, Reading
from spiderops.nagios._coverage import COVERAGE, UNLISTED
from spiderops.nagios._layout import SITE, Layout, Node
from spiderops.nagios._shared import Shared
from spiderops.sql import execute

T = TypeVar("T")

#: The check that gives a Nagios host its state.
REACHABLE = "reachable"
#: Below this many sources a check is cheap, and each request makes its own.
_LARGE_SITE = 300
_SIZE_SECONDS = 2
_RESULT_SECONDS = 10
_LAYOUT_SECONDS = 300
_OF_THE_PROCESS = Shared()

#: The source and aspect of each reading of a component. One that its source no longer lists has none.
_Sightings = dict[int, list[tuple[int, str]]]


@dataclass(frozen=True)
class Data:
    """The readings that one check rests on."""

    checked: _Sightings
    witnesses: _Sightings

    def ages(self, components: Iterable[int], overdue: dict[tuple[int, str], float]) -> dict[int, float]:
        """For each source of these components, the age in seconds of its oldest reading of them, or 0 if in time."""
        ages: dict[int, float] = {}
        for each in components:
            for source, aspect in (*self.checked.get(each, ()), *self.witnesses.get(each, ())):
                ages[source] = max(overdue.get((each, aspect), 0), ages.get(source, 0))
        return ages


class Heard(NamedTuple):
    """A source. Thousands of models would take so long to make that the requests meanwhile would notice."""

    id: int
    node: str
    collector: str
    mode: str
    stale_after_seconds: float
    #: Seconds since it last answered.
    age: float

    def __str__(self) -> str:
        return f"{self.node}/{self.collector}"


@dataclass(frozen=True)
class Sources:
    by_id: dict[int, Heard]
    polled_by_node: dict[str, list[Heard]]
    pauses: dict[str, Pause]

    def ages(self, nodes: Iterable[str]) -> dict[int, float]:
        """For each polled source of these nodes, the seconds since it last answered."""
        return {each.id: each.age for node in nodes for each in self.polled_by_node.get(node, ())}


@dataclass(frozen=True)
class Services:
    """What the generated objects hold."""

    #: The checks of each Nagios host.
    by_host: dict[str, list[str]]
    #: A service of the site's host, whose name changes with the others, so that outdated objects are noticed.
    canary: str


class Facts:
    def __init__(self, *, at_one_time: bool = False) -> None:
        # No shared result hides that the database is away: a request's credentials were just looked up in it.
        count, *version = _OF_THE_PROCESS.get("size", _load_size, 0 if at_one_time else _SIZE_SECONDS, aside=False)
        self._version = tuple(version)
        self._is_shared = count >= _LARGE_SITE and not at_one_time
        self._own: dict[str, Any] = {}

    def _get(self, key: str, make: Callable[[], T], *, of_layout: bool = False) -> T:
        def shared() -> T:
            if of_layout:
                return _OF_THE_PROCESS.get(key, make, _LAYOUT_SECONDS, self._version)
            return _OF_THE_PROCESS.get(key, make, _RESULT_SECONDS)

        if key not in self._own:
            self._own[key] = shared() if self._is_shared else make()
        return cast(T, self._own[key])

    @property
    def layout(self) -> Layout:
        return self._get("layout", Layout, of_layout=True)

    @property
    def sources(self) -> Sources:
        return self._get("sources", _load_sources)

    @property
    def services(self) -> Services:
        return self._get("services", self._plan_services, of_layout=True)

    def result(self, check: str) -> Result:
        run = partial(latest_result, check) if self._is_shared else CHECKS[check]
        return self._get(f"result {check}", lambda: run(timezone.now()))

    @property
    def overdue(self) -> dict[tuple[int, str], float]:
        """The age in seconds of each stale reading, by component and aspect."""
        return self._get("overdue", _load_overdue)

    def data(self, check: str) -> Data:
        coverage = COVERAGE.get(check, UNLISTED)
        return self._get(
            f"data {check if check in COVERAGE else ''}",
            lambda: Data(_sightings(coverage.readings), _sightings(coverage.witnesses)),
            of_layout=True,
        )

    def places(self, problem: Problem) -> list[int]:
        """The components that a problem is filed under, the likeliest cause first."""
        own = [problem.component_id] if problem.component_id else []
        if problem.incident_id is None:
            return own
        names = self._get("incidents", _load_incidents).get(problem.incident_id, ())
        return own + [each for name in names for each in self.layout.find(name)]

    def home(self, check: str, problem: Problem) -> str:
        """The one Nagios host that shows a problem."""
        homes = self._get(f"homes {check}", lambda: self._homes(check), of_layout=True)
        return next((homes[each] for each in self.places(problem) if each in homes), SITE)

    def _homes(self, check: str) -> dict[int, str]:
        by_host, nodes = self.services.by_host, self.layout.nodes.values()
        return {
            member: node.name
            for kind in reversed(COVERAGE.get(check, UNLISTED).nodes)
            for node in nodes
            if node.kind == kind and check in by_host.get(node.name, ())
            for member in node.members
        }

    def _plan_services(self) -> Services:
        by_host: dict[str, list[str]] = {SITE: []}
        for check in CHECKS:
            coverage = COVERAGE.get(check, UNLISTED)
            if not coverage.nodes or coverage.readings is None or self.data(check).checked:
                by_host[SITE].append(check)
        for name, node in sorted(self.layout.nodes.items()):
            if checks := [check for check in CHECKS if self._applies(check, node)]:
                by_host[name] = checks
        return Services(by_host, f"objects-{hashlib.sha256(repr(by_host).encode()).hexdigest()[:8]}")

    def _applies(self, check: str, node: Node) -> bool:
        coverage = COVERAGE.get(check, UNLISTED)
        if node.kind not in coverage.nodes:
            return False
        if coverage.readings is None:
            return node.key in self.sources.polled_by_node
        data = self.data(check)
        return any(each in data.checked or each in data.witnesses for each in node.members)


def _load_size() -> tuple[Any, ...]:
    """The number of sources, then what changes with the layout."""
    return execute(
        "SELECT count(*), count(last_success), (SELECT max(id) FROM inventory_link),"
        " (SELECT max(id) FROM inventory_component) FROM inventory_source"
    )[0]


def _load_sources() -> Sources:
    now = timezone.now()
    rows = execute(
        "SELECT id, node, collector, mode, stale_after_seconds,"
        " coalesce(date_part('epoch', %s - last_success), 'infinity') FROM inventory_source",
        [now],
    )
    by_id, by_node = {row[0]: Heard(*row) for row in rows}, defaultdict(list)
    for source in by_id.values():
        # The probe of ping and SSH succeeds on a dead server too.
        if source.mode == "polled" and source.collector != REACHABILITY:
            by_node[source.node].append(source)
    return Sources(by_id, dict(by_node), {each.node: each for each in Pause.current(now)})


def _load_overdue() -> dict[tuple[int, str], float]:
    rows = execute(
        """
        SELECT component_id, aspect, date_part('epoch', %(now)s - seen_at)
        FROM inventory_reading JOIN inventory_source ON id = source_id
        WHERE missing_since IS NULL AND seen_at < %(now)s - stale_after_seconds * interval '1 second'
        """,
        {"now": timezone.now()},
    )
    return {(component, aspect): age for component, aspect, age in rows}


def _load_incidents() -> dict[int, list[str]]:
    rows = Incident.objects.filter(status="open").values_list("id", "node", "targets")
    return {number: [node, *targets] for number, node, targets in rows}


def _sightings(wanted: Q | None) -> _Sightings:
    if wanted is None:
        return {}
    polled: _Sightings = {}
    saved: _Sightings = {}
    readings = Reading.objects.filter(wanted, component__retired_at=None)
    for component, source, mode, aspect, missing_since in readings.values_list(
        "component_id", "source_id", "source__mode", "aspect", "missing_since"
    ):
        own = (polled if mode == "polled" else saved).setdefault(component, [])
        if missing_since is None:
            own.append((source, aspect))
    # A capture does not count against a live source.
    return saved | polled
