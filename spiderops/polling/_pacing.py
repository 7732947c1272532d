"""Do no harm: heavy sources back off when they are slow, and wait while a target on their server recovers."""

from collections.abc import Collection
from datetime import datetime

from collectors.sources import IN_RECOVERY, MAX_DUTY_CYCLE
from spiderops.inventory.identity import TARGET_KINDS
from spiderops.inventory.models import Reading
from spiderops.sql import execute

# Rows that a commit holds are left for the next round, so the two never wait for each other.
_HEAVY_ROWS = """
    SELECT id FROM inventory_source WHERE heavy AND mode = 'polled' AND node = ANY(%(nodes)s) AND {}
    FOR NO KEY UPDATE SKIP LOCKED
"""
# Three of its intervals as they now are, and the time for which it was made to wait.
_STALE_AFTER = """
    3 * greatest(interval_seconds, duration_seconds / %(duty)s) + timeout_seconds
    + greatest(extract(epoch FROM deferred_at - last_success), 0)
"""


def pace(nodes: Collection[str], now: datetime) -> set[str]:
    """Return those of `nodes` that are in recovery, and keep what is held back from counting as stale."""
    if not nodes:
        return set()
    targets = Reading.objects.filter(
        component__kind__in=TARGET_KINDS,
        component__retired_at=None,
        source__node__in=nodes,
        source__mode="polled",
        missing_since=None,
        values__recovery_status__in=IN_RECOVERY,
    )
    recovering = {each.source.node for each in targets.select_related("source") if not each.is_stale(now)}
    if recovering:
        # A source that was failing before is not excused.
        rows = _HEAVY_ROWS.format("error = ''")
        execute(
            f"UPDATE inventory_source SET deferred_at = %(now)s WHERE id IN ({rows})",
            {"nodes": list(recovering), "now": now},
        )
    rows = _HEAVY_ROWS.format(f"abs(stale_after_seconds - ({_STALE_AFTER})) > 0.5")
    execute(
        f"UPDATE inventory_source SET stale_after_seconds = {_STALE_AFTER} WHERE id IN ({rows})",
        {"nodes": list(nodes), "duty": MAX_DUTY_CYCLE},
    )
    return recovering
