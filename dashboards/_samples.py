"""SQL on the sample views, which reads the tier that suits the dashboard's range.

In an expression, `{column}` is one component's rate or mean, and `{column:total}` a counter's growth.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from spiderops.metrics.families import FAMILIES
from spiderops.metrics.families.summed import LARGE, SUMMED

_ASKED_STEP = "$__interval_ms / 1000.0"
_COLUMN = re.compile(r"\{(\w+)(:total)?\}")
_NAMED = r"\1"

BANDWIDTH = {"read": "sum({read_bytes})", "write": "sum({write_bytes})"}
ALL_BYTES = "sum({read_bytes}) + sum({write_bytes})"
FULLNESS = "sum({used_bytes}) / nullif(sum({used_bytes} + {available_bytes}), 0)"


def ratio(top: str, bottom: str) -> str:
    return f"sum({{{top}}}) / nullif(sum({{{bottom}}}) FILTER (WHERE {{{top}}} IS NOT NULL), 0)"


LATENCY = {way: ratio(f"{way}_seconds", f"{way}_ops") for way in ("read", "write")}
WAIT = ratio("wait_seconds", "requests")


@dataclass(frozen=True)
class Samples:
    family: str
    #: A view with an `id`, and the condition that picks its components.
    view: str
    where: str

    def lines(self, values: Mapping[str, str]) -> str:
        """A line for each expression, over all the components."""
        names = [f"'{name}'" for name in values]
        expressions = [_COLUMN.sub(_NAMED, value) for value in values.values()]
        points = (
            f"SELECT time, unnest(ARRAY[{', '.join(names)}]) AS metric,\n"
            f"    unnest(ARRAY[{', '.join(expressions)}]) AS value\n  FROM each GROUP BY time"
        )
        return self._chart(list(values.values()), points, len(values), [self._picked()], may_be_summed=True)

    def lines_by(self, label: str, value: str, top: int = 10, *, among_many: bool = False) -> str:
        """A line for each of the labels whose mean is highest. `among_many` finds those first, from rollups."""
        named, metric = _COLUMN.sub(_NAMED, value), f"coalesce({label}, 'unknown')"
        points = (
            f"SELECT time, {metric} AS metric, {named} AS value\n"
            f"  FROM each JOIN grafana.{self.view} ON id = component_id GROUP BY 1, 2"
        )
        if not among_many:
            return self._chart([value], points, top, [self._picked()], may_be_summed=label == "filesystem")
        leading = (
            f"SELECT {metric} FROM overall JOIN grafana.{self.view} ON id = component_id\n"
            f"    GROUP BY 1 ORDER BY {named} DESC NULLS LAST, 1 LIMIT {top}"
        )
        picks = [self._overall([value]), self._picked(f" AND {metric} IN (\n    {leading}\n  )")]
        return self._chart([value], points, top, picks, may_be_summed=False)

    def ranking(self, labels: str, values: Mapping[str, str], *, having: str = "true", top: int = 50) -> str:
        """A row for each set of labels over the whole range, highest first by the first value."""
        columns = ", ".join(f'{_COLUMN.sub(_NAMED, value)} AS "{name}"' for name, value in values.items())
        groups = ", ".join(str(position) for position in range(1, labels.count(",") + 2))
        return (
            f"WITH {self._overall([*values.values(), having])}\n"
            f"SELECT {labels}, {columns}\nFROM overall JOIN grafana.{self.view} ON id = component_id\n"
            f"GROUP BY {groups} HAVING {_COLUMN.sub(_NAMED, having)}\n"
            f'ORDER BY "{next(iter(values))}" DESC NULLS LAST LIMIT {top}'
        )

    def _picked(self, narrowing: str = "") -> str:
        return f"picked AS (\n  SELECT id FROM grafana.{self.view} WHERE {self.where}{narrowing}\n)"

    def _overall(self, expressions: Iterable[str]) -> str:
        """Each component over the whole range, which is widened to whole buckets of a tier that keeps the rows few."""
        ids = f"SELECT id FROM grafana.{self.view} WHERE {self.where}"
        # A dashboard opens with all of these. Under IS TRUE they are looked up in a hash, whatever the planner guesses.
        is_wide = self.family in ("ost", "target", "service", "port")
        among = f"(component_id IN ({ids})) IS TRUE" if is_wide else f"component_id = ANY(ARRAY({ids}))"
        return f"""coarse AS (
  SELECT tier, date_bin(least_step_seconds * interval '1 second', $__timeFrom()::timestamptz, 'epoch') AS first
  FROM grafana.tiers
  WHERE family = '{self.family}' AND kept_from <= $__timeFrom()
    AND longest_range / 12 >= $__timeTo()::timestamptz - $__timeFrom()::timestamptz
  ORDER BY least_step_seconds LIMIT 1
), overall AS MATERIALIZED (
  SELECT component_id,
    {self._columns(expressions, self._value)}
  FROM grafana.{self.family}_samples
  WHERE tier = (SELECT tier FROM coarse) AND time >= (SELECT first FROM coarse)
    AND time BETWEEN $__timeFrom()::timestamptz - interval '1 hour' AND $__timeTo()
    AND {among}
  GROUP BY 1
)"""

    def _chart(self, expressions: list[str], points: str, top: int, picks: list[str], *, may_be_summed: bool) -> str:
        """Every step gets a row, so that a gap is drawn as a gap."""
        is_summed = may_be_summed and set(_used(expressions)) <= set(SUMMED.get(self.family, ()))
        each = f"""SELECT date_bin((SELECT step FROM chosen), time, 'epoch') AS time, component_id,
    {self._columns(expressions, self._value)}
  FROM grafana.{self.family}_samples
  WHERE tier = (SELECT tier FROM chosen) AND $__timeFilter(time)
    AND component_id = ANY(ARRAY(SELECT id FROM picked)){" AND NOT EXISTS (SELECT FROM summed)" * is_summed}
  GROUP BY 1, 2"""
        if is_summed:
            picks, each = [*picks, self._summed()], f"{each}\n  UNION ALL\n  {self._sums(expressions)}"
        least = self._least_step(expressions) if is_summed else _ASKED_STEP
        return f"""WITH chosen AS (
  SELECT tier, least_step_seconds,
    ceil({least} / least_step_seconds) * least_step_seconds * interval '1 second' AS step
  FROM grafana.tiers
  WHERE family = '{self.family}' AND kept_from <= $__timeFrom()
    AND longest_range >= $__timeTo()::timestamptz - $__timeFrom()::timestamptz
  ORDER BY least_step_seconds LIMIT 1
), {", ".join(picks)}, each AS (
  {each}
), points AS (
  {points}
), shown AS (
  SELECT metric FROM points GROUP BY 1 HAVING count(value) > 0 ORDER BY avg(value) DESC, 1 LIMIT {top}
)
SELECT time, metric, value
FROM chosen
CROSS JOIN generate_series(date_bin(step, $__timeFrom()::timestamptz, 'epoch'), $__timeTo(), step) time
CROSS JOIN shown LEFT JOIN points USING (time, metric)
ORDER BY 1, 2"""

    def _least_step(self, expressions: list[str]) -> str:
        """In steps shorter than the slowest source's interval, a sum would have only those that reported in each."""
        return f"""greatest({_ASKED_STEP}, (
      SELECT max(interval_seconds) FROM grafana.slow_readings
      WHERE component_id IN (SELECT id FROM grafana.{self.view} WHERE {self.where})
        AND names && '{{{",".join(_used(expressions))}}}'
    ))"""

    def _summed(self) -> str:
        """It has a row if stored sums can stand in: many components are picked, and they are whole cohorts."""
        return f"""summed AS (
  SELECT FROM grafana.summed_spans JOIN chosen ON step_seconds = least_step_seconds
  WHERE family = '{self.family}' AND summed_from <= $__timeFrom() AND (SELECT count(*) FROM picked) >= {LARGE}
    AND NOT EXISTS (
      SELECT FROM grafana.cohorts GROUP BY cohort
      HAVING count(DISTINCT id IN (SELECT id FROM picked)) > 1
    )
)"""

    def _sums(self, expressions: list[str]) -> str:
        def value(name: str, is_total: bool) -> str:
            return f"{'sum(total)' if is_total else 'avg(level)'} FILTER (WHERE metric = '{self.family}.{name}')"

        metrics = ", ".join(f"'{self.family}.{name}'" for name in _used(expressions))
        return f"""SELECT date_bin((SELECT step FROM chosen), time, 'epoch'), cohort,
    {self._columns(expressions, value)}
  FROM grafana.sums
  WHERE metric IN ({metrics}) AND step_seconds = (SELECT least_step_seconds FROM chosen) AND $__timeFilter(time)
    AND (cohort IN (SELECT id FROM picked)) IS TRUE AND EXISTS (SELECT FROM summed)
  GROUP BY 1, 2"""

    def _columns(self, expressions: Iterable[str], value: Callable[[str, bool], str]) -> str:
        return ",\n    ".join(f"{value(name, bool(total))} AS {name}" for name, total in _used(expressions).items())

    def _value(self, name: str, is_total: bool) -> str:
        if name in FAMILIES[self.family].gauges:
            return f"avg({name})"
        return f"sum({name})" if is_total else f"sum({name}) / nullif(sum({name}_span), 0)"


def _used(expressions: Iterable[str]) -> dict[str, str]:
    return dict(found for expression in expressions for found in _COLUMN.findall(expression))
