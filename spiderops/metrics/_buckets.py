"""The SQL that makes one bucket of a tier from the rows of a finer one."""

from spiderops.metrics.families import RAW, Family, Tier


def bucket_statement(family: Family, finer: Tier, coarser: Tier, *, is_late: bool) -> str:
    """Compute a bucket again from the finer tier.

    If retention has already dropped the bucket's finer rows, that would overwrite history with the late
    rows alone. Those are instead taken out of the finer tier and added to what the bucket holds.
    """
    sums = _aggregates(family, finer)
    within = f"FROM {family.table(finer)} WHERE time >= %(start)s AND time < %(end)s"
    rows = f"DELETE {within} RETURNING *" if is_late else f"SELECT * {within}"
    updates = ", ".join(f"{name} = {_merged(name) if is_late else f'excluded.{name}'}" for name in sums)
    return (
        f"WITH finer AS ({rows}) "
        f"INSERT INTO {family.table(coarser)} AS held (time, component_id, {', '.join(sums)}) "
        f"SELECT %(start)s, component_id, {', '.join(sums.values())} FROM finer GROUP BY component_id "
        f"ON CONFLICT (component_id, time) DO UPDATE SET {updates}"
    )


def _aggregates(family: Family, finer: Tier) -> dict[str, str]:
    sums = {"seconds": "sum(seconds::float8)"}
    for name in family.counters:
        sums[name] = f"sum({name})"
        missing = f"sum(seconds::float8) FILTER (WHERE {name} IS NULL)" if finer is RAW else f"sum({name}_missing)"
        sums[f"{name}_missing"] = missing
    for name in family.gauges:
        for part in ("min", "max", "sum", "count"):
            again = "sum" if part == "count" else part
            sums[f"{name}_{part}"] = f"{part}({name})" if finer is RAW else f"{again}({name}_{part})"
    return sums


def _merged(name: str) -> str:
    if name.endswith(("_min", "_max")):
        return f"{'least' if name.endswith('_min') else 'greatest'}(held.{name}, excluded.{name})"
    return f"coalesce(held.{name} + excluded.{name}, held.{name}, excluded.{name})"
