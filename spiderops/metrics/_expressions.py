"""A metric's value as SQL on the rows of a tier."""

from typing import Literal

from spiderops.metrics.families import RAW, Family, Metric, Tier

Statistic = Literal["rate", "total", "mean", "min", "max"]

#: Those that each type of metric has. The first is its default.
STATISTICS: dict[str, tuple[Statistic, ...]] = {
    "counter": ("rate", "total"),
    "gauge": ("mean", "min", "max"),
    "ratio": ("mean",),
}

#: A row's group, from the JSON object `groups`. It is no join, because the planner takes the newest rows for a
#: handful until their table is analysed again, and would compare each of them with every component.
LOOKED_UP = "(%(groups)s::jsonb -> component_id::text)::int"


def as_rolled_up(family: Family, tier: Tier) -> str:
    """The columns of a rollup, from a row of any tier."""
    columns = {name: name for name in ("component_id", "seconds", *family.counters)}
    columns |= {f"{name}_missing": f"CASE WHEN {name} IS NULL THEN seconds END" for name in family.counters}
    columns |= {f"{name}_{part}": name for name in family.gauges for part in ("min", "max", "sum")}
    columns |= {f"{name}_count": f"({name} IS NOT NULL)::int" for name in family.gauges}
    return ", ".join(f"{value} AS {name}" if tier is RAW else name for name, value in columns.items())


def fraction(metric: Metric, tier: Tier, statistic: Statistic) -> tuple[str, str]:
    """One component's value in one step, as the SQL of a numerator and a denominator."""
    name, raw = metric.column, tier is RAW
    if metric.type == "ratio":
        return _ratio(metric, raw)
    if statistic == "total":
        return f"sum({name})", "1"
    if statistic == "rate":
        known = "seconds::float8" if raw else f"seconds::float8 - coalesce({name}_missing, 0)"
        return f"sum({name})", f"sum({known}) FILTER (WHERE {name} IS NOT NULL)"
    if statistic == "mean":
        return _gauge_mean(name, raw), "1"
    return f"{statistic}({name if raw else f'{name}_{statistic}'})", "1"


def _gauge_mean(name: str, raw: bool) -> str:
    return f"avg({name})" if raw else f"sum({name}_sum) / nullif(sum({name}_count), 0)"


def _ratio(metric: Metric, raw: bool) -> tuple[str, str]:
    ratio = metric.family.ratios[metric.column]
    if ratio.numerator in metric.family.gauges:
        return _gauge_mean(ratio.numerator, raw), " + ".join(_gauge_mean(name, raw) for name in ratio.denominator)
    top, bottom = ratio.numerator, " + ".join(ratio.denominator)
    if not raw:
        # Where the two were known for different shares of a bucket, bring them to the same share.
        known = [f"(seconds - coalesce({name}_missing, 0))" for name in (top, *ratio.denominator)]
        bottom = f"({bottom}) * ({known[0]}::float8 / nullif({known[1]}, 0))"
    both = f"FILTER (WHERE {top} + {bottom} IS NOT NULL)"
    return f"sum({top}) {both}", f"sum({bottom}) {both}"
