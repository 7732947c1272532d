"""Checks on forecasts and quotas."""

from spiderops.alerts.rules import Check

CHECKS: tuple[Check, ...] = ()
