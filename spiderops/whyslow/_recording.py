"""Keeping the history of what readings and attributes overwrite."""

from datetime import datetime, timedelta

from django.db import transaction

from spiderops.site import Site
from spiderops.sql import execute, lock
from spiderops.whyslow.models import PastValue

#: Attributes, and their names in a reason.
VERSIONS = {
    "lustre_version": "Lustre",
    "kernel_version": "the kernel",
    "bios_version": "the BIOS",
    "firmware": "the firmware",
}

# A value of NULL says that an activity is over. A saved capture is of one moment, and starts no history.
_SEEN_NOW = """
    WITH reading AS NOT MATERIALIZED (
        SELECT component_id, kind, aspect, "values", attributes, missing_since, seen_at
        FROM inventory_reading JOIN inventory_component AS component ON component.id = component_id
            JOIN inventory_source AS source ON source.id = source_id
        WHERE mode = 'polled' AND retired_at IS NULL
    )
    SELECT component_id, 'action', CASE WHEN missing_since IS NULL THEN nullif("values"->>'action', 'none') END, seen_at
    FROM reading WHERE kind IN ('raid_group', 'volume') AND aspect LIKE '%%inventory'
    UNION ALL
    SELECT component_id, 'outage', CASE
            WHEN missing_since IS NOT NULL THEN 'unmounted'
            WHEN "values"->>'recovery_status' NOT IN ('COMPLETE', 'INACTIVE') THEN 'recovering'
        END, coalesce(missing_since, seen_at)
    FROM reading WHERE kind IN ('ost', 'mdt') AND aspect = 'lustre'
    UNION ALL
    SELECT component_id, key, "values"->>key, seen_at FROM reading, jsonb_object_keys("values") AS key
    WHERE kind IN ('host', 'ost', 'mdt') AND missing_since IS NULL
        AND (starts_with(key, 'setting_') OR key = 'booted_at')
    UNION ALL
    SELECT component_id, key, attributes->>key, %(now)s FROM reading, unnest(%(versions)s::text[]) AS key
    WHERE kind IN ('host', 'controller', 'port') AND attributes ? key
"""


@transaction.atomic
def record(site: Site, now: datetime) -> None:
    if not lock("past values", wait=False):
        return
    differing = execute(
        f"""
        SELECT seen.*, held.id, held.value FROM (
            SELECT DISTINCT ON (1, 2) * FROM ({_SEEN_NOW}) AS each (component_id, name, value, time)
            ORDER BY 1, 2, time DESC, value
        ) AS seen
        LEFT JOIN whyslow_pastvalue AS held
            ON held.component_id = seen.component_id AND held.name = seen.name AND held.until IS NULL
        WHERE seen.value IS DISTINCT FROM held.value
        """,
        {"now": now, "versions": list(VERSIONS)},
    )
    ended = {held: time for _, _, _, time, held, _ in differing if held}
    execute(
        "UPDATE whyslow_pastvalue AS held SET until = greatest(since, ended.time) "
        "FROM unnest(%s::int8[], %s::timestamptz[]) AS ended (id, time) WHERE held.id = ended.id",
        [list(ended), list(ended.values())],
    )
    PastValue.objects.bulk_create(
        (
            PastValue(component_id=component, name=name, value=value, before=before, since=time)
            for component, name, value, time, _, before in differing
            if value is not None
        ),
        batch_size=2000,
    )
    PastValue.objects.filter(until=None, component__retired_at__isnull=False).update(until=now)
    PastValue.objects.filter(until__lt=now - timedelta(seconds=site.retention.hourly)).delete()
