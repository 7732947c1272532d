from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.inventory.models import Pause
from spiderops.nodesets import expand, fold
from spiderops.polling import _push, pauses
from spiderops.rest import Page, Paging, Time, page, require_operator
from spiderops.times import parse_duration

router = Router(tags=["polling"])

_MAX_PUSH_BYTES = 16 * 2**20


class PauseIn(Schema):
    nodes: str = Field(max_length=100_000, description="A node set, such as oss[1-4].")
    duration: str | None = Field(None, description="Such as 2h. Without it, the pause lasts until it is resumed.")
    reason: str = Field("", max_length=500, pattern=r"^[^\x00]*$")


class PauseOut(Schema):
    node: str
    by: str
    reason: str
    since: Time
    until: Time | None


class ResumeIn(Schema):
    nodes: str | None = Field(None, max_length=100_000, description="A node set. Without it, all are resumed.")


class Changed(Schema):
    count: int
    nodes: str


class PushOptions(Schema):
    sent: float | None = Field(None, gt=0, lt=1e11, description="The time of sending, on the node's clock.")


class Pushed(Schema):
    stored: int = Field(description="How many of the capture's sources were not stored before.")


@router.get("/pauses", response=Page[PauseOut])
def list_pauses(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The nodes that are not being polled, by whose word and why."""
    return page(Pause.current(timezone.now()).order_by("node"), paging)


@router.post("/pauses", response=Changed)
def pause_nodes(request: HttpRequest, asked: PauseIn) -> Changed:
    """Stop polling some nodes. Their checks are UNKNOWN meanwhile."""
    require_operator(request)
    try:
        seconds = None if asked.duration is None else parse_duration(asked.duration)
        made = pauses.pause(asked.nodes, by=str(request.user), reason=asked.reason, seconds=seconds, now=timezone.now())
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    return Changed(count=len(made), nodes=fold(each.node for each in made))


@router.post("/pauses/resume", response=Changed)
def resume_nodes(request: HttpRequest, asked: ResumeIn) -> Changed:
    require_operator(request)
    try:
        resumed = pauses.resume(asked.nodes, timezone.now())
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    return Changed(count=len(resumed), nodes=fold(resumed))


@router.post("/push/{node}/due")
def list_due_sources(request: HttpRequest, node: str) -> HttpResponse:
    """For the push script: the sources that it should read now, as text, one a line."""
    _require_push_token(request, node)
    try:
        return HttpResponse("".join(f"{name}\n" for name in _push.due_sources(node, timezone.now())), "text/plain")
    except _push.Refusal as refusal:
        raise HttpError(refusal.status, str(refusal)) from refusal


@router.post("/push/{node}", response=Pushed)
def push_capture(request: HttpRequest, node: str, options: Query[PushOptions]) -> Pushed:
    """For the push script: the body is its capture, gzipped or not, of at most 16 MiB as sent and 80 MiB unpacked."""
    now = timezone.now()
    _require_push_token(request, node)
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > _MAX_PUSH_BYTES:
        raise HttpError(413, f"the capture is larger than the limit of {_MAX_PUSH_BYTES // 2**20} MiB")
    try:
        return Pushed(stored=_push.receive(node, request.read(_MAX_PUSH_BYTES), options.sent, now))
    except _push.Refusal as refusal:
        raise HttpError(refusal.status, str(refusal)) from refusal


def _require_push_token(request: HttpRequest, node: str) -> None:
    """An admin's token will not do, so that nobody is tempted to leave one on every server."""
    token = getattr(request, "token", None)
    if not token or token.scope != "push":
        raise PermissionDenied("this needs a token from `spiderops token create NAME --scope push --nodes NODESET`")
    if node not in expand(token.nodes):
        raise PermissionDenied("this token is for other nodes")
