"""Samples of the metadata probe."""

from spiderops.metrics.families._types import Family

FAMILIES = (Family("probe", ("probe",), gauges=("listing_seconds", "stat_seconds", "entries")),)
