"""What the checks on servers share."""

import re
from collections.abc import Iterable

from spiderops.alerts.rules import Context, Rule
from spiderops.inventory.models import Component

#: The default of a limit on a normal count: more than any server has, so that what was seen decides.
AS_SEEN = 1000


def most_seen(attributes: Iterable[str], parts: str) -> int:
    marks = (re.fullmatch(rf"seen_with_([0-9]+)_{parts}", name) for name in attributes)
    return max((int(mark[1]) for mark in marks if mark), default=0)


def normal_count(context: Context, rule: Rule, parts: str, component: Component) -> int:
    """The most that it was ever seen with, unless the site says that fewer are enough."""
    return min(most_seen(component.attributes, parts), int(context.limit(rule, f"enough_{parts}", component)))
