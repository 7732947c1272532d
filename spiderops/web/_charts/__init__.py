"""Which charts a page shows. The browser gets their data from the REST API."""

from collections.abc import Collection

from spiderops.inventory.identity import PART_OF
from spiderops.inventory.models import Component
from spiderops.inventory.topology import current_links
from spiderops.web._charts import _arrays, _fabric, _hosts, _lustre
from spiderops.web._charts._chart import Chart
from spiderops.web._filesystems import metadata_services

_SUBJECTS = (_hosts, _lustre, _arrays, _fabric)
_WHERE_TOLD = (*_hosts.WHERE_TOLD, *_lustre.WHERE_TOLD, *_arrays.WHERE_TOLD)
_SUMMARY = (*_lustre.SUMMARY, *_arrays.SUMMARY, *_fabric.SUMMARY)


def overview_charts(kinds: Collection[str]) -> list[Chart]:
    """A Lustre site's arrays, ports and disks show in its OSTs. Without Lustre, they are the news."""
    charts = _lustre.SUMMARY if "ost" in kinds else (*_SUMMARY, *_hosts.HOST_DISKS)
    return [chart for chart in charts if chart.kind in kinds]


def fabric_charts(kinds: Collection[str]) -> list[Chart]:
    return [chart for chart in _fabric.WHOLE_FABRIC if chart.kind in kinds]


def component_charts(component: Component, kinds_beneath: Collection[str]) -> list[Chart]:
    """What it does for the file system, then its own charts, then those of its parts."""
    own = [chart for subject in _SUBJECTS for chart in subject.OWN if chart.kind == component.kind]
    own += _charts_of_what_is_told(component)
    beneath = [chart for subject in _SUBJECTS for chart in subject.BENEATH.get(component.kind, ())]
    summary: list[Chart] = []
    if not own or component.kind in ("host", "array", "filesystem", "raid_group", "enclosure"):
        summary = [each for chart in _SUMMARY if chart.kind in kinds_beneath for each in _summary_of(component, chart)]
    charts = [chart.of(component=component.id) for chart in own]
    if component.kind == "mdt":
        charts[1:1] = _mds_wait([component.id])
    return summary + charts + [chart.of(under=component.id) for chart in beneath if chart.kind in kinds_beneath]


def _summary_of(component: Component, chart: Chart) -> list[Chart]:
    if chart is _lustre.MDS_WAIT and component.kind == "filesystem":
        mdts = current_links(PART_OF).filter(parent=component, child__kind="mdt")
        return _mds_wait(list(mdts.values_list("child_id", flat=True)))
    return [chart.of(under=component.id)]


def _mds_wait(mdts: list[int]) -> list[Chart]:
    """A service lies beneath its server, and not beneath the targets that it answers for."""
    services = sorted(set(metadata_services(mdts).values()))
    return [_lustre.MDS_WAIT.of(component=services)] if services else []


def _charts_of_what_is_told(component: Component) -> list[Chart]:
    possible = [(value, chart) for value, chart in _WHERE_TOLD if chart.kind == component.kind]
    told = (
        {name for values in component.readings.values_list("values", flat=True) for name in values} if possible else ()
    )
    return [chart for value, chart in possible if value in told]
