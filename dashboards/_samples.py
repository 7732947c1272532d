"""SQL on the sample views, which reads the tier that suits the dashboard's range.

In an expression, `{column}` is one component's rate or mean, and `{column:total}` a counter's growth.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from spiderops.metrics.families import FAMILIES
from spiderops.metrics.families.summed import LARGE, SUMMED

_ASKED_STEP = "$__interval_ms / 1000.0"
_STEP = "date_bin((SELECT step FROM chosen), time, 'epoch')"
_COLUMN = re.compile(r"\{(\w+)(:total)?\}")
_NAMED = r"\1"

BANDWIDTH = {"read": "sum({read_bytes})", "write": "sum({write_bytes})"}
ALL_BYTES = "sum({read_bytes}) + sum({write_bytes})"
FULLNESS = "sum({used_bytes}) / nullif(sum({used_bytes} + {available_bytes}), 0)"


def ratio(top: str, bottom: str) -> str:
    return f"sum({{{top}}}) / nullif(sum({{{bottom}}}) FILTER (WHERE {{{top}}} IS NOT NULL), 0)"


def pooled_ratio(top: str, bottom: str) -> str:
    """For `pooled_lines`. Where the two were known for different shares of a bucket, it brings them to the same."""
    matched = f"{bottom} * {top}_span / nullif({bottom}_span, 0)"
    return f"sum({top}) FILTER (WHERE {bottom}_span > 0) / nullif(sum({matched}), 0)"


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
        points = f"SELECT time, {_unnested(values)}\n  FROM each GROUP BY time"
        return self._chart(list(values.values()), points, len(values), [self._picked()], may_be_summed=True)

    def pooled_lines(self, values: Mapping[str, str]) -> str:
        """Like `lines`, for aggregates of the rows themselves. That saves grouping them by component first."""
        points = f"SELECT {_STEP} AS time, {_unnested(values)}\n  FROM {self._rows()}\n  GROUP BY 1"
        return self._drawn(points, len(values), [self._picked()], _ASKED_STEP)

    def pooled_lines_by(self, label: str, value: str) -> str:
        """Like `lines_by`, for an aggregate of the rows themselves, and few labels."""
        points = f"SELECT {_STEP} AS time, {_label_in('picked')} AS metric,\n    {value} AS value"
        picks = [self._picked(label=f"coalesce({label}, 'unknown')")]
        return self._drawn(f"{points}\n  FROM {self._rows()}\n  GROUP BY 1, 2", 10, picks, _ASKED_STEP)

    def lines_by(self, label: str, value: str, top: int = 10, *, among_many: bool = False) -> str:
        """A line for each of the labels whose mean is highest. `among_many` finds those first, from rollups."""
        named, metric = _COLUMN.sub(_NAMED, value), f"coalesce({label}, 'unknown')"
        points = f"SELECT time, {_label_in('picked')} AS metric, {named} AS value\n  FROM each GROUP BY 1, 2"
        if not among_many:
            picks = [self._picked(label=metric)]
            return self._chart([value], points, top, picks, may_be_summed=label == "filesystem")
        leading = f"""picked AS (
  SELECT * FROM offered WHERE label = ANY(ARRAY(
    SELECT {_label_in("offered")} FROM overall GROUP BY 1 ORDER BY {named} DESC NULLS LAST, 1 LIMIT {top}
  ))
)"""
        picks = [self._picked("offered", metric), self._overall([value], "offered"), leading]
        return self._chart([value], points, top, picks, may_be_summed=False)

    def ranking(self, labels: str, values: Mapping[str, str], *, having: str = "true", top: int = 50) -> str:
        """A row for each set of labels over the whole range, highest first by the first value."""
        columns = ", ".join(f'{_COLUMN.sub(_NAMED, value)} AS "{name}"' for name, value in values.items())
        groups = ", ".join(str(position) for position in range(1, labels.count(",") + 2))
        return (
            f"WITH {self._picked()}, {self._overall([*values.values(), having], 'picked')}\n"
            f"SELECT {labels}, {columns}\nFROM overall JOIN grafana.{self.view} ON id = component_id\n"
            f"GROUP BY {groups} HAVING {_COLUMN.sub(_NAMED, having)}\n"
            f'ORDER BY "{next(iter(values))}" DESC NULLS LAST LIMIT {top}'
        )

    def _picked(self, name: str = "picked", label: str = "") -> str:
        columns = f"id, {label} AS label" if label else "id"
        return f"{name} AS (\n  SELECT {columns} FROM grafana.{self.view} WHERE {self.where}\n)"

    def _overall(self, expressions: list[str], components: str) -> str:
        """Each component over the whole range, which is widened to whole buckets of a tier that keeps the rows few.

        Whole days come from the daily totals.
        """
        ids = f"SELECT id FROM {components}"
        # A dashboard opens with all of these. Under IS TRUE they are looked up in a hash, whatever the planner guesses.
        is_wide = self.family in ("ost", "target", "service", "port")
        among = f"(component_id IN ({ids})) IS TRUE" if is_wide else f"component_id = ANY(ARRAY({ids}))"
        rows = f"""SELECT * FROM grafana.{self.family}_totals
    WHERE time BETWEEN $__timeFrom()::timestamptz - interval '1 hour' AND $__timeTo()"""
        return f"""coarse AS (
  SELECT tier, date_bin(least_step_seconds * interval '1 second', $__timeFrom()::timestamptz, 'epoch') AS first
  FROM grafana.tiers
  WHERE family = '{self.family}' AND kept_from <= $__timeFrom()
    AND longest_range / 12 >= $__timeTo()::timestamptz - $__timeFrom()::timestamptz
  ORDER BY least_step_seconds LIMIT 1
), days AS (
  SELECT * FROM (
    SELECT greatest(date_bin('24 hours', first + '23 hours', 'epoch'), totalled_from) AS first,
      least(date_bin('24 hours', $__timeTo()::timestamptz, 'epoch'), totalled_until) AS beyond
    FROM coarse JOIN grafana.daily_spans ON family = '{self.family}' AND tier = '1h'
  ) AS whole WHERE first < beyond
), overall AS MATERIALIZED (
  SELECT component_id,
    {self._columns(expressions, self._total)}
  FROM (
    {rows} AND tier = (SELECT tier FROM coarse)
      AND time >= (SELECT first FROM coarse) AND time < coalesce((SELECT first FROM days), 'infinity')
    UNION ALL {rows} AND tier = '1d'
      AND time >= (SELECT first FROM days) AND time < (SELECT beyond FROM days)
    UNION ALL {rows} AND tier = '1h'
      AND time >= (SELECT beyond FROM days) AND EXISTS (SELECT FROM days)
  ) AS pieces
  WHERE {among}
  GROUP BY 1
)"""

    def _rows(self) -> str:
        return f"""grafana.{self.family}_samples
  WHERE tier = (SELECT tier FROM chosen) AND $__timeFilter(time)
    AND component_id = ANY(ARRAY(SELECT id FROM picked))"""

    def _chart(self, expressions: list[str], points: str, top: int, picks: list[str], *, may_be_summed: bool) -> str:
        """`points` reads `each`, which has a row for each step and component."""
        is_summed = may_be_summed and set(_used(expressions)) <= set(SUMMED.get(self.family, ()))
        each = f"""SELECT {_STEP} AS time, component_id,
    {self._columns(expressions, self._value)}
  FROM {self._rows()}{" AND NOT EXISTS (SELECT FROM summed)" * is_summed}
  GROUP BY 1, 2"""
        if is_summed:
            picks, each = [*picks, self._summed()], f"{each}\n  UNION ALL\n  {self._sums(expressions)}"
        least = self._least_step(expressions) if is_summed else _ASKED_STEP
        return self._drawn(points, top, [*picks, f"each AS (\n  {each}\n)"], least)

    def _drawn(self, points: str, top: int, parts: list[str], least: str) -> str:
        """Every step gets a row, so that a gap is drawn as a gap."""
        return f"""WITH chosen AS (
  SELECT tier, least_step_seconds,
    ceil({least} / least_step_seconds) * least_step_seconds * interval '1 second' AS step
  FROM grafana.tiers
  WHERE family = '{self.family}' AND kept_from <= $__timeFrom()
    AND longest_range >= $__timeTo()::timestamptz - $__timeFrom()::timestamptz
  ORDER BY least_step_seconds LIMIT 1
), {", ".join(parts)}, points AS (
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
        return f"""SELECT {_STEP}, cohort,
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

    def _total(self, name: str, is_total: bool) -> str:
        if name in FAMILIES[self.family].gauges:
            return f"sum({name}_sum) / nullif(sum({name}_count), 0)"
        return self._value(name, is_total)


def _unnested(values: Mapping[str, str]) -> str:
    names = ", ".join(f"'{name}'" for name in values)
    expressions = ", ".join(_COLUMN.sub(_NAMED, value) for value in values.values())
    return f"unnest(ARRAY[{names}]) AS metric,\n    unnest(ARRAY[{expressions}]) AS value"


def _label_in(components: str) -> str:
    """No join: the planner takes both sides for a handful, and would compare each row with every component."""
    return f"(SELECT jsonb_object_agg(id, label) FROM {components}) ->> component_id::text"


def _used(expressions: Iterable[str]) -> dict[str, str]:
    return dict(found for expression in expressions for found in _COLUMN.findall(expression))
