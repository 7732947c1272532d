from dataclasses import asdict
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from ninja import Router, Schema

from spiderops.alerts.checks import open_problems
from spiderops.rest import Page

router = Router(tags=["problems"])


class ProblemOut(Schema):
    check: str
    status: str
    text: str
    advice: str
    component_id: int | None
    incident_id: int | None


@router.get("/problems", response=Page[ProblemOut])
def list_problems(request: HttpRequest) -> dict[str, Any]:
    """What every check finds wrong now, worst first."""
    problems = [{"check": check, **asdict(problem)} for check, problem in open_problems(timezone.now())]
    return {"count": len(problems), "items": problems}
