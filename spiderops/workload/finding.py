"""Finding runs by what people know of them."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from urllib.parse import urlencode

from django.db.models import F, Q, QuerySet
from django.urls import reverse

from spiderops.times import iso
from spiderops.workload._detail import is_counted
from spiderops.workload._ids import parts_of
from spiderops.workload._nodes import members, node_names, runs_between
from spiderops.workload.jobs import JobInfo, described_runs
from spiderops.workload.models import Run

__all__ = ["is_id_of", "on_nodes", "page_of", "search"]

#: A part of a name is looked for among so many of the latest runs. A whole one is found in all.
_RECENT = 20_000
# Each different node set takes a tenth of a millisecond or more to expand.
_MOST_BY_NODE = 5000


def search(text: str, limit: int) -> list[JobInfo]:
    """By id, user, account or name. A job of that very id comes first, and then the latest."""
    if not text:
        return []
    by_id = described_runs(Run.objects.filter(_by_id(text)).order_by(F("start").desc(nulls_last=True))[:limit])
    if not by_id and is_counted(text):
        by_id = [JobInfo(text, name=parts_of(text).program)]
    return (by_id + described_runs(matching(text).exclude(_by_id(text)).order_by("-id")[:limit]))[:limit]


def is_id_of(text: str, job: JobInfo) -> bool:
    return not _ids_in(text).isdisjoint((job.id, job.label))


def page_of(job: JobInfo, span: Mapping[str, str] | None = None) -> str:
    """A listed run opens on its own time, and any other id on the `start` and `end` of the span."""
    return f"{reverse('job')}?{urlencode({'id': job.id, **({'at': iso(job.start)} if job.start else span or {})})}"


def on_nodes(nodes: Collection[str], start: datetime, end: datetime) -> list[JobInfo]:
    """The runs that had any of these nodes or NIDs in the span, the latest first."""
    return described_runs(holding(nodes, start, end).order_by("-id"))


def matching(text: str) -> QuerySet[Run]:
    newest = Run.objects.order_by("-id").values_list("id", flat=True).first() or 0
    part = Q(name__icontains=text) | Q(user__istartswith=text) | Q(account__istartswith=text)
    return Run.objects.filter(_by_id(text) | Q(user=text) | Q(name=text) | (Q(id__gt=newest - _RECENT) & part))


def holding(nodes: Collection[str], start: datetime, end: datetime) -> QuerySet[Run]:
    wanted = set(node_names(nodes).values())
    latest = runs_between(start, end).order_by("-id").values_list("id", "nodes")[:_MOST_BY_NODE]
    return Run.objects.filter(id__in=[number for number, its in latest if not wanted.isdisjoint(members(its or ""))])


def _by_id(text: str) -> Q:
    return Q(job__in=_ids_in(text)) | Q(label__in=_ids_in(text))


def _ids_in(text: str) -> set[str]:
    """`812:1000:cn17` is job 812, but an address such as `10.36.0.7@o2ib` is not job 10."""
    return {text} if re.match(r"[0-9]+\.[0-9]+\.[0-9]", text) else {text, parts_of(text).job}
