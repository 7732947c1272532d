from spiderops.metrics.families import Family
from spiderops.sql import lock


def lock_tiers(family: Family, *, wait: bool = True) -> bool:
    """Held by whatever rewrites or drops a family's rollups, or the rows that they are made from.

    Periodic tasks do not wait for it: they would queue up and take every thread of the worker.
    """
    return lock(f"tiers of {family.name}", wait=wait)
