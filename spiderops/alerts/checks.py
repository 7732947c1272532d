"""Every check by its name. The names are in sites' Nagios configuration, so they stay."""

from collections.abc import Callable
from datetime import datetime

from spiderops.alerts import _analysis, _fabric, _lustre, _monitoring, _storage
from spiderops.alerts.results import RANKS, Problem, Result

CHECKS: dict[str, Callable[[datetime], Result]] = {
    "incidents": _analysis.check_incidents,
    "lustre-health": _lustre.check_health,
    "lustre-targets": _lustre.check_targets,
    "raid": _storage.check_raid,
    "block-devices": _storage.check_block_devices,
    "infiniband": _fabric.check_ports,
    "slow-disks": _analysis.check_slow_disks,
    "sources": _monitoring.check_sources,
    "spiderops": _monitoring.check_own_parts,
}


def open_problems(now: datetime) -> list[tuple[str, Problem]]:
    """What all checks find, with the name of each one's check, worst first."""
    found = [(name, each) for name, check in CHECKS.items() for each in check(now).problems if not each.is_echo]
    return sorted(found, key=lambda pair: -RANKS[pair[1].status])
