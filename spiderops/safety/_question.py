"""Asking the question: from a name to a component, and from a component to its answer."""

import re
from dataclasses import asdict
from datetime import datetime

from django.db import transaction
from ninja import Schema

from spiderops.inventory import topology
from spiderops.inventory.api import ComponentName
from spiderops.inventory.identity import IN_SLOT
from spiderops.inventory.models import Component
from spiderops.inventory.whereabouts import locate_disks
from spiderops.rest import Time
from spiderops.safety._arrays import judge_array, judge_controller, judge_disk, judge_enclosure
from spiderops.safety._gather_arrays import gather_array
from spiderops.safety._gather_servers import gather_failover
from spiderops.safety._latest import Latest
from spiderops.safety._servers import judge_server
from spiderops.safety._verdicts import Judgement, Reason, Rebuild, Verdict
from spiderops.sql import execute

KINDS = ("disk", "slot", "enclosure", "controller", "array", "host")
_EXPECTED = "a disk, slot, enclosure, controller, array or server"


class CannotAsk(Exception):
    """The name or component is not one that can be taken offline."""


class OfflineAnswer(Schema):
    #: For a slot, the disk in it.
    component: ComponentName
    #: Where a disk is.
    place: str | None
    verdict: Verdict
    summary: str
    reasons: list[Reason]
    rebuilds: list[Rebuild]
    #: When the oldest state behind the verdict was read.
    oldest_data: Time | None
    judged_at: Time


def find(name: str) -> Component:
    name = name.strip()
    # PostgreSQL cannot hold what is not text, such as a stray byte on the command line.
    found = (list(topology.named([name])) or _disks_called(name)) if name.isprintable() else []
    if not found:
        raise CannotAsk(f"nothing is named {name!r}; expected {_EXPECTED}")
    fitting = [each for each in found if each.kind in KINDS and not each.retired_at]
    if len(fitting) > 1:
        choices = ", ".join(f"{each.id} ({each.kind})" for each in fitting)
        raise CannotAsk(f"several components are named {name!r}; give one of these ids: {choices}")
    return (fitting or found)[0]


def answer(component: Component, now: datetime) -> OfflineAnswer:
    if component.retired_at:
        raise CannotAsk(f"{component} is no longer in service: {component.retired_reason}")
    if component.kind not in KINDS:
        raise CannotAsk(f"{component} is of the kind {component.kind}; expected {_EXPECTED}")
    if component.kind == "disk" and "array" not in component.attributes:
        raise CannotAsk(f"only SMART tells of {component}, so it is not known what depends on it")
    if component.kind == "slot":
        link = topology.current_links(IN_SLOT).filter(parent=component).order_by("since").last()
        if link is None:
            raise CannotAsk(f"no disk is known to be in {component}")
        component = link.child
    latest = Latest(now)
    with transaction.atomic(durable=True):
        # One snapshot, or a failover that is stored meanwhile could hide a target from both of its servers.
        execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        judgement = _judge(component, latest)
    place = str(locate_disks([component.id])[component.id]) if component.kind == "disk" else None
    fields = {"component": component, "place": place, "oldest_data": latest.oldest, "judged_at": now}
    return OfflineAnswer.model_validate(asdict(judgement) | fields)


def _judge(component: Component, latest: Latest) -> Judgement:
    if component.kind == "host":
        return judge_server(gather_failover(component.key, latest))
    array = gather_array(component.attributes["array"], latest)
    if component.kind == "disk":
        return judge_disk(array, component.id, component.name)
    if component.kind == "enclosure":
        return judge_enclosure(array, component.name)
    return judge_controller(array, component.name) if component.kind == "controller" else judge_array(array)


def _disks_called(name: str) -> list[Component]:
    """By a serial in either case, or a WWN as labels, Linux or the array write it."""
    wwn = re.sub(r"^(WWN-)?(0X|NAA\.)|:", "", name.upper())
    disks = Component.objects.filter(kind="disk")
    return list(disks.filter(name__iexact=name) | disks.filter(key__in=(wwn, wwn.removesuffix("0" * 16))))
