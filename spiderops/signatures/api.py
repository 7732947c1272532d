from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.rest import Page, Paging, Time, page
from spiderops.signatures import _stored
from spiderops.signatures._types import CannotExtract, SignatureAnswer

router = Router(tags=["jobs"])


class _Application(Schema):
    name: str
    user: str | None
    runs: int
    last_end: Time


class _SignatureQuery(Schema):
    filesystem: str
    name: str = Field("", description="The name of the jobs. Give this or `runs`.")
    user: str = ""
    since: str = _stored.USUAL_SINCE
    runs: str = Field("", description="`START/END` of each run, with commas between.")


@router.get("/signatures/applications", response=Page[_Application])
def list_repeated_applications(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The job names that one user has run three times or more in the last week."""
    return page(_stored.repeated_applications(timezone.now()), paging)


@router.get("/signatures", response=SignatureAnswer)
def get_signature(request: HttpRequest, query: Query[_SignatureQuery]) -> SignatureAnswer:
    """The bursts that the runs of an application share, from the file system's throughput alone."""
    try:
        return _stored.ask(**dict(query), now=timezone.now())
    except CannotExtract as error:
        raise HttpError(400, str(error)) from error
