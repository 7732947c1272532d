from spiderops.alerts.rules import Check

CHECKS: tuple[Check, ...] = ()
