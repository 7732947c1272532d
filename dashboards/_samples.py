"""SQL on the sample views, which reads the tier that suits the dashboard's range.

In an expression, `{column}` is one component's rate or mean, and `{column:total}` a counter's growth.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from spiderops.metrics.families import FAMILIES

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
        return self._chart(values.values(), points, len(values))

    def lines_by(self, label: str, value: str, top: int = 10) -> str:
        """A line for each of the labels whose mean is highest."""
        points = (
            f"SELECT time, coalesce({label}, 'unknown') AS metric, {_COLUMN.sub(_NAMED, value)} AS value\n"
            f"  FROM each JOIN grafana.{self.view} ON id = component_id GROUP BY 1, 2"
        )
        return self._chart([value], points, top)

    def ranking(self, labels: str, values: Mapping[str, str], *, having: str = "true", top: int = 50) -> str:
        """A row for each set of labels over the whole range, highest first by the first value."""
        columns = ", ".join(f'{_COLUMN.sub(_NAMED, value)} AS "{name}"' for name, value in values.items())
        groups = ", ".join(str(position) for position in range(1, labels.count(",") + 2))
        return (
            f"{self._each([*values.values(), having], '')}\n"
            f"SELECT {labels}, {columns}\nFROM each JOIN grafana.{self.view} ON id = component_id\n"
            f"GROUP BY {groups} HAVING {_COLUMN.sub(_NAMED, having)}\n"
            f'ORDER BY "{next(iter(values))}" DESC NULLS LAST LIMIT {top}'
        )

    def _chart(self, expressions: Iterable[str], points: str, top: int) -> str:
        """Every step gets a row, so that a gap is drawn as a gap."""
        return (
            self._each(expressions, "date_bin((SELECT step FROM chosen), time, 'epoch') AS time, ")
            + f", points AS (\n  {points}\n), shown AS (\n"
            f"  SELECT metric FROM points GROUP BY 1 HAVING count(value) > 0 ORDER BY avg(value) DESC, 1 LIMIT {top}\n"
            ")\nSELECT time, metric, value\n"
            "FROM chosen\n"
            "CROSS JOIN generate_series(date_bin(step, $__timeFrom()::timestamptz, 'epoch'), $__timeTo(), step) time\n"
            "CROSS JOIN shown LEFT JOIN points USING (time, metric)\nORDER BY 1, 2"
        )

    def _each(self, expressions: Iterable[str], step: str) -> str:
        used = dict(found for expression in expressions for found in _COLUMN.findall(expression))
        columns = ",\n    ".join(f"{self._value(name, bool(total))} AS {name}" for name, total in used.items())
        return f"""WITH chosen AS (
  SELECT tier, ceil($__interval_ms / 1000.0 / least_step_seconds) * least_step_seconds * interval '1 second' AS step
  FROM grafana.tiers
  WHERE family = '{self.family}' AND kept_from <= $__timeFrom()
    AND longest_range >= $__timeTo()::timestamptz - $__timeFrom()::timestamptz
  ORDER BY least_step_seconds LIMIT 1
), each AS (
  SELECT {step}component_id,
    {columns}
  FROM grafana.{self.family}_samples
  WHERE tier = (SELECT tier FROM chosen) AND $__timeFilter(time)
    AND component_id IN (SELECT id FROM grafana.{self.view} WHERE {self.where})
  GROUP BY {"1, 2" if step else "1"}
)"""

    def _value(self, name: str, is_total: bool) -> str:
        if name in FAMILIES[self.family].gauges:
            return f"avg({name})"
        return f"sum({name})" if is_total else f"sum({name}) / nullif(sum({name}_span), 0)"
