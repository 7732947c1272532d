"""Migration steps that define views. Released migrations use them, so their SQL must not change.

Any app's migration may use them, if it depends on ("grafana", "0001_initial").
"""

from collections.abc import Sequence

from django.db import migrations

__all__ = ["define_sample_view", "define_totals_view", "define_view"]


def define_view(name: str, query: str) -> migrations.RunSQL:
    """Define `grafana.<name>`, or replace its definition. It is made once all migrations have run."""
    store = "INSERT INTO grafana_view (name, query) VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET query = %s"
    return migrations.RunSQL([(store, [name, query, query])])


def define_sample_view(family: str, counters: Sequence[str] = (), gauges: Sequence[str] = ()) -> migrations.RunSQL:
    """`grafana.<family>_samples` has the rows of all tiers in one shape.

    A counter is its growth, with `<counter>_span`, the seconds that it was known for. A gauge is its mean.
    """
    means = [f"{name}_sum / nullif({name}_count, 0) AS {name}" for name in gauges]
    return define_view(f"{family}_samples", _of_tiers(family, ("5m", "1h"), counters, gauges, means))


def define_totals_view(family: str, counters: Sequence[str] = (), gauges: Sequence[str] = ()) -> migrations.RunSQL:
    """`grafana.<family>_totals` has the daily totals too. Its gauges are sums and counts, so tiers can be mixed."""
    raw = [f"{name} AS {name}_sum, ({name} IS NOT NULL)::int AS {name}_count" for name in gauges]
    rolled = [f"{name}_sum, {name}_count" for name in gauges]
    return define_view(f"{family}_totals", _of_tiers(family, ("5m", "1h", "1d"), counters, raw, rolled))


def _of_tiers(
    family: str, rollups: Sequence[str], counters: Sequence[str], raw_gauges: Sequence[str], gauges: Sequence[str]
) -> str:
    """The raw rows and those of these rollups. The gauges are given as columns, for the former and the latter."""
    selects = []
    for tier, suffix in (("raw", ""), *((each, f"_{each}") for each in rollups)):
        columns = [f"'{tier}'::text AS tier", "time", "component_id"]
        for name in counters:
            span = f"seconds::float8 - coalesce({name}_missing, 0)" if suffix else "seconds::float8"
            columns += [name, f"CASE WHEN {name} IS NOT NULL THEN {span} END AS {name}_span"]
        columns += gauges if suffix else raw_gauges
        selects.append(f"SELECT {', '.join(columns)} FROM samples_{family}{suffix}")
    return " UNION ALL ".join(selects)
