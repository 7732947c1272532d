"""From problems to alerts, and from alerts to who is told. Nothing here touches the database or a clock."""

from spiderops.alerts.engine._folding import covers, fold
from spiderops.alerts.engine._lifecycle import Episode, Memory, advance
from spiderops.alerts.engine._routing import due_receivers
from spiderops.alerts.engine._types import INCIDENT, Condition, Fault, Place

__all__ = ["INCIDENT", "Condition", "Episode", "Fault", "Memory", "Place", "advance", "covers", "due_receivers", "fold"]
