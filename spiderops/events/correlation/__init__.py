"""From log lines to incidents. Nothing here touches the database or a clock; docs/logs.md explains the method."""

from spiderops.events.correlation._correlator import Correlator
from spiderops.events.correlation._events import Event, EventSorter, condense
from spiderops.events.correlation._types import Fact, Incident, Settings, Topology

__all__ = ["Correlator", "Event", "EventSorter", "Fact", "Incident", "Settings", "Topology", "condense"]
