"""The families of samples, and the metrics that can be asked for.

A family is one wide table for each tier. Its columns are made by migrations; a test holds the two together.
"""

from spiderops.metrics.families import _arrays, _fabric, _hosts, _lustre, _probe
from spiderops.metrics.families._types import FIVE_MINUTE, HOURLY, RAW, TIERS, Family, Metric, Ratio, Tier

__all__ = ["FAMILIES", "FIVE_MINUTE", "HOURLY", "METRICS", "RAW", "TIERS", "Family", "Metric", "Ratio", "Tier"]

_FAMILIES = (*_lustre.FAMILIES, *_fabric.FAMILIES, *_hosts.FAMILIES, *_arrays.FAMILIES, *_probe.FAMILIES)
FAMILIES = {family.name: family for family in _FAMILIES}


def _unit(column: str) -> str:
    if column.endswith("_per_second"):
        return _unit(column.removesuffix("_per_second")) + "/s"
    return {"bytes": "B", "seconds": "s", "celsius": "°C"}.get(column.rpartition("_")[2], "count")


def _metrics(family: Family) -> list[Metric]:
    columns = [(name, "counter", _unit(name)) for name in family.counters]
    columns += [(name, "gauge", _unit(name)) for name in family.gauges]
    columns += [(name, "ratio", ratio.unit) for name, ratio in family.ratios.items()]
    return [Metric(f"{family.name}.{name}", family, type_, name, unit) for name, type_, unit in columns]


METRICS = {metric.name: metric for family in _FAMILIES for metric in _metrics(family)}
