from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from ninja.errors import HttpError

from spiderops.rest import Page, Paging, page, require_admin, require_operator, time_parameter
from spiderops.site import current_site
from spiderops.surveys import _reports, _schemas
from spiderops.surveys._upload import MAX_UPLOAD_MIB, Refusal, receive
from spiderops.surveys.models import Measurement, Round
from spiderops.surveys.store import Stored

__all__ = ["router"]

router = Router(tags=["surveys"])

_BINARY = {"type": "string", "format": "binary"}
_UPLOAD = {
    "parameters": [
        {"in": "query", "name": name, "description": text, "schema": {"type": "string"}}
        for name, text in {
            "round": "The round to start or add to. Default: new rounds, by the results' times.",
            "time": "When the runs were made. Default: as the files say, else now.",
            "name_by": "What names a unit: auto, device or file.",
            "file": "The name of a file that is sent as the whole body.",
        }.items()
    ],
    "requestBody": {
        "required": True,
        "description": f"At most {MAX_UPLOAD_MIB} MiB, packed or unpacked.",
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"files": {"type": "array", "items": _BINARY}}}
            },
            "application/octet-stream": {"schema": _BINARY},
        },
    },
}


class SurveyUnitFilter(Paging):
    test: str | None = None
    bin: Literal["ok", "watch", "slow"] | None = None


class SurveyRoundChange(Schema):
    is_baseline: bool


@router.post("/surveys", response=_schemas.SurveyUpload, openapi_extra=_UPLOAD)
def upload_benchmarks(request: HttpRequest) -> Stored:
    """Store benchmark output. A file that is already stored is not stored again."""
    try:
        return receive(request)
    except Refusal as refusal:
        raise HttpError(refusal.status, str(refusal)) from refusal


@router.get("/surveys", response=Page[_schemas.SurveyRoundCounts])
def list_rounds(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The rounds, newest first."""
    return page(_reports.rounds(), paging)


@router.get("/surveys/tests", response=Page[_schemas.SurveyTest])
def list_tests(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Each tool and set of settings that has results."""
    return page(_reports.tests(), paging)


@router.get("/surveys/history", response=_schemas.SurveyHistory)
def read_history(
    request: HttpRequest, test: str, baseline: int | None = None, start: str = "", end: str = ""
) -> _reports.History:
    """One test round by round: its spread, the change from a baseline round, LEB, PEB and low spells."""
    of_test = Measurement.objects.filter(test=test)
    if not of_test.exists():
        raise HttpError(404, "test: no results; /api/v1/surveys/tests lists the tests")
    if baseline is not None and not of_test.filter(run__round=baseline, mib_s__gt=0).exists():
        raise HttpError(400, f"baseline: round {baseline} has no results of this test")
    chosen = None if baseline is None else get_object_or_404(Round, id=baseline)
    return _reports.history(test, chosen, time_parameter("start", start), time_parameter("end", end))


@router.get("/surveys/layers", response=Page[_schemas.SurveyLayerLoss])
def list_layer_losses(request: HttpRequest, paging: Query[Paging], round: int | None = None) -> dict[str, Any]:
    """The loss from layer to layer, now or as of a round."""
    rows = _reports.layer_losses(None if round is None else get_object_or_404(Round, id=round))
    return page(rows, paging, lambda row: vars(row) | vars(row.loss))


@router.get("/surveys/{int:round_id}", response=_schemas.SurveyBins)
def read_round(request: HttpRequest, round_id: int, filters: Query[SurveyUnitFilter]) -> dict[str, Any]:
    """A round's bins, the worst of each test first, with the disks that stand out behind the low ones."""
    round_, limits = get_object_or_404(Round, id=round_id), current_site().slow_disks
    report = _reports.RoundReport(round_, filters.test)
    units = [each for each in report.units if filters.bin in (None, each.bin)]
    rows = report.rows(units[filters.offset :][: filters.limit])
    return {
        "round": round_,
        "acceptance_limit": limits.acceptance_limit,
        "production_limit": limits.production_limit,
        "tests": report.tests,
        "count": len(units),
        "units": [
            {name: getattr(row.unit, name) for name in row.unit.__dataclass_fields__} | vars(row) for row in rows
        ],
        "failed": report.failed,
        "runs": round_.runs.order_by("id"),
    }


@router.patch("/surveys/{int:round_id}", response=_schemas.SurveyRound)
def change_round(request: HttpRequest, round_id: int, change: SurveyRoundChange) -> Round:
    """Mark a round as the baseline of its tests, or take the mark off."""
    require_operator(request)
    round_ = get_object_or_404(Round, id=round_id)
    round_.is_baseline = change.is_baseline
    round_.save(update_fields=["is_baseline"])
    return round_


@router.delete("/surveys/{int:round_id}", response={204: None})
def delete_round(request: HttpRequest, round_id: int) -> HttpResponse:
    """Delete a round and its results. Only an admin may."""
    require_admin(request)
    get_object_or_404(Round, id=round_id).delete()
    return HttpResponse(status=204)
