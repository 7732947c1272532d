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
    selects = []
    for tier, suffix in (("raw", ""), ("5m", "_5m"), ("1h", "_1h")):
        columns = [f"'{tier}'::text AS tier", "time", "component_id"]
        for name in counters:
            span = f"seconds::float8 - coalesce({name}_missing, 0)" if suffix else "seconds::float8"
            columns += [name, f"CASE WHEN {name} IS NOT NULL THEN {span} END AS {name}_span"]
        columns += [f"{name}_sum / nullif({name}_count, 0) AS {name}" if suffix else name for name in gauges]
        selects.append(f"SELECT {', '.join(columns)} FROM samples_{family}{suffix}")
    return define_view(f"{family}_samples", " UNION ALL ".join(selects))


def define_totals_view(family: str, counters: Sequence[str] = (), gauges: Sequence[str] = ()) -> migrations.RunSQL:
    """`grafana.<family>_totals` has the daily totals too. Its gauges are sums and counts, so tiers can be mixed."""
    selects = []
    for tier, suffix in (("raw", ""), ("5m", "_5m"), ("1h", "_1h"), ("1d", "_1d")):
        columns = [f"'{tier}'::text AS tier", "time", "component_id"]
        for name in counters:
            span = f"seconds::float8 - coalesce({name}_missing, 0)" if suffix else "seconds::float8"
            columns += [name, f"CASE WHEN {name} IS NOT NULL THEN {span} END AS {name}_span"]
        for name in gauges:
            of_raw = f"{name} AS {name}_sum, ({name} IS NOT NULL)::int AS {name}_count"
            columns.append(f"{name}_sum, {name}_count" if suffix else of_raw)
        selects.append(f"SELECT {', '.join(columns)} FROM samples_{family}{suffix}")
    return define_view(f"{family}_totals", " UNION ALL ".join(selects))
