"""The migration steps that make a family's tables. Released migrations use them, so their SQL must not change."""

from collections.abc import Sequence

from django.db import migrations

from spiderops.metrics import partitions
from spiderops.sql import execute

_HOUR, _DAY = 3600, 86400


def create_family(name: str, counters: Sequence[str] = (), gauges: Sequence[str] = ()) -> migrations.RunPython:
    """A raw row is one component's interval: its end, its length, each counter's growth, and the gauges.

    A rollup row holds the sums of those. `<counter>_missing` is how many of its `seconds` that counter was
    unknown for, which keeps its rate exact; it is NULL, and so takes no space, when there were none.
    """
    raw = [f"{column} float8" for column in (*counters, *gauges)]
    rolled = [f"{column} float8" for column in counters]
    rolled += [f"{column}_{part} float8" for column in gauges for part in ("min", "max", "sum")]
    rolled += [f"{column}_count integer" for column in gauges] + [f"{column}_missing real" for column in counters]

    def create(*_: object) -> None:
        for suffix, columns, width in (
            ("", raw, 6 * _HOUR),
            ("_5m", rolled, _DAY),
            ("_1h", rolled, 30 * _DAY),
        ):
            table = f"samples_{name}{suffix}"
            # No foreign key: checking it would halve the speed of COPY, and components are never deleted.
            head = "time timestamptz NOT NULL, component_id integer NOT NULL, seconds real"
            partitions.create_table(table, ", ".join([head, *columns]), width)
            execute(f"CREATE {'UNIQUE' if suffix else ''} INDEX ON {table} (component_id, time)")
            execute(f"CREATE INDEX ON {table} USING brin (time) WITH (pages_per_range = 32)")

    return migrations.RunPython(create)


def create_daily_totals(name: str) -> migrations.RunPython:
    """A table with the columns and the partitions of the family's hourly one."""

    def create(*_: object) -> None:
        table = f"samples_{name}_1d"
        partitions.create_table(table, f"LIKE samples_{name}_1h", 30 * _DAY)
        # By its default name, `shrink_raw_indexes` would take it for a raw table's.
        execute(f"CREATE UNIQUE INDEX {table}_key ON {table} (component_id, time)")
        execute(f"CREATE INDEX ON {table} USING brin (time) WITH (pages_per_range = 32, autosummarize = on)")

    return migrations.RunPython(create)


def shrink_raw_indexes() -> migrations.RunPython:
    """It follows `create_family`, whose index on component and time takes 50 bytes a row.

    One on the component alone takes a fifth of that. The index on time then has to keep up without a vacuum.
    """

    def replace(*_: object) -> None:
        for (table,) in execute(
            "SELECT name FROM metrics_timetable WHERE starts_with(name, 'samples_') AND name !~ '_(5m|1h)$' "
            "AND to_regclass(name || '_component_id_time_idx') IS NOT NULL ORDER BY 1"
        ):
            for columns in ("component_id_time", "time"):
                execute(f"DROP INDEX IF EXISTS {table}_{columns}_idx")
            execute(f"CREATE INDEX ON {table} (component_id)")
            execute(f"CREATE INDEX ON {table} USING brin (time) WITH (pages_per_range = 32, autosummarize = on)")

    return migrations.RunPython(replace)
