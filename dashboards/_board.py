"""What all dashboards share: the data source, links, annotations, and the look of each kind of panel."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard
from grafana_foundation_sdk.builders import stat as stat_panel
from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.builders import timeseries as chart_panel
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model

Panel = Builder[model.Panel]
Variable = dashboard.QueryVariable

_SOURCE = model.DataSourceRef(type_val="grafana-postgresql-datasource", uid="spiderops")
_INCIDENTS = """
    SELECT started_at AS time, ended_at AS timeend, summary AS text, severity || ',' || layer AS tags
    FROM grafana.incidents
    WHERE started_at <= $__timeTo() AND ended_at >= $__timeFrom() AND severity <> 'info'
    ORDER BY started_at DESC LIMIT 200
"""
#: For a column of a table that also has a column `id`.
COMPONENT_PAGE = "${console:raw}/components/${__data.fields.id}"
INCIDENT_PAGE = "${console:raw}/incidents/${__data.fields.id}"


@dataclass
class _Query(Dataquery, Builder[Dataquery]):
    """The SDK has no query type for PostgreSQL."""

    sql: str
    format: str = "table"

    def build(self) -> Dataquery:
        return self

    def to_json(self) -> dict[str, object]:
        fields = {"rawSql": inspect.cleandoc(self.sql), "format": self.format, "rawQuery": True, "editorMode": "code"}
        return {"refId": "A", "datasource": _SOURCE, **fields}


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    #: They fill rows of 24 columns in order.
    panels: Sequence[Panel]
    variables: Sequence[Variable] = ()
    since: str = "now-1h"

    def to_json(self) -> str:
        others = dashboard.DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["spiderops"])
        console = dashboard.DashboardLink("SpiderOps").type(model.DashboardLinkType.LINK).url("${console:raw}/")
        incidents = dashboard.AnnotationQuery().name("Incidents").datasource(_SOURCE).enable(True).icon_color("red")
        address = _variable("console", "SELECT url FROM grafana.console").hide(model.VariableHide.HIDE_VARIABLE)
        board = (
            dashboard.Dashboard(self.title)
            .uid(f"spiderops-{self.name}")
            .tags(["spiderops"])
            .time(self.since, "now")
            .refresh("1m")
            .tooltip(model.DashboardCursorSync.CROSSHAIR)
            .links([others.keep_time(True).include_vars(True), console.target_blank(True)])
            .variables([address, *self.variables])
            .annotation(incidents)
        )
        for number, panel in enumerate(self.panels, 1):
            panel.build().id_val = number
            board.with_panel(panel)
        built: Any = board.build()
        built.annotations.list_val[0].target = _Query(_INCIDENTS)
        return json.dumps(built, cls=JSONEncoder, indent=1, sort_keys=True) + "\n"


def _variable(name: str, sql: str) -> Variable:
    return Variable(name).datasource(_SOURCE).query(sql).refresh(model.VariableRefresh.ON_DASHBOARD_LOAD)


def choice(name: str, label: str, sql: str, *, all_at_first: bool = True) -> Variable:
    """A variable of several values. Use it in SQL through `chosen`."""
    variable = _variable(name, sql).label(label).multi(True).include_all(all_at_first)
    return variable.current(model.VariableOption(text=["All"], value=["$__all"])) if all_at_first else variable


def chosen(column: str, variable: str) -> str:
    """Unlike `IN`, this is still SQL when the variable has no values."""
    return f"{column} = ANY(ARRAY[${variable}]::text[])"


def board_link(name: str, variable: str, value: str = "${__value.raw}") -> str:
    return f"/d/spiderops-{name}?var-{variable}={value}&${{__url_time_range}}"


def _link(url: str) -> dashboard.DashboardLink:
    return dashboard.DashboardLink("Details").url(url)


def chart(title: str, sql: str, unit: str, *, width: int = 12, about: str = "", link: str = "") -> Panel:
    """The query gives `time`, `metric` and `value`, in order of time."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(styles.LegendDisplayMode.LIST)
    tooltip = common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
    panel = chart_panel.Panel().title(title).description(about).span(width).height(8).datasource(_SOURCE)
    panel.unit(unit).min(0).legend(legend.placement(styles.LegendPlacement.BOTTOM)).tooltip(tooltip)
    panel.max_data_points(400).data_links([_link(link)] if link else [])
    return panel.with_target(_Query(sql, "time_series"))


def number(title: str, sql: str, unit: str = "none", *, width: int = 6, bad_from: float | None = None) -> Panel:
    """The query gives one row with one number."""
    steps = [model.Threshold(color="text"), *([model.Threshold(bad_from, "red")] if bad_from is not None else [])]
    panel = stat_panel.Panel().title(title).span(width).height(4).datasource(_SOURCE).unit(unit).no_value("unknown")
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.with_target(_Query(sql))


def table(
    title: str,
    sql: str,
    *,
    width: int = 24,
    units: Mapping[str, str] | None = None,
    links: Mapping[str, str] | None = None,
    empty: str = "None",
) -> Panel:
    """`units` and `links` go by column. A column `id` is for links, and is hidden."""
    panel = table_panel.Panel().title(title).span(width).height(8).datasource(_SOURCE).no_value(empty)
    # `no_value` is what an empty table says, but it would fill empty cells too.
    panel.override_by_regexp(".*", [model.DynamicConfigValue("noValue", "-")])
    for column, unit in (units or {}).items():
        panel.override_by_name(column, [model.DynamicConfigValue("unit", unit)])
    for column, url in (links or {}).items():
        panel.override_by_name(column, [model.DynamicConfigValue("links", [{"title": "Details", "url": url}])])
    if any("fields.id}" in url for url in (links or {}).values()):
        panel.override_by_name("id", [model.DynamicConfigValue("custom.hidden", True)])
    return panel.with_target(_Query(sql))
