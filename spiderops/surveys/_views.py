from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from spiderops.rest import require_admin, require_operator
from spiderops.site import current_site
from spiderops.surveys import _reports
from spiderops.surveys._chart import rounds_chart
from spiderops.surveys._upload import MAX_UPLOAD_MIB, Refusal, receive
from spiderops.surveys.models import Round

_UNITS_PER_PAGE = 100
_ROUNDS_PER_PAGE = 20
_MAX_TARGETS = 10
_MAX_ROWS = 60
_MAX_TESTS = 500


def overview(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"max_mib": MAX_UPLOAD_MIB}
    status = 200
    if request.method == "POST":
        try:
            stored = receive(request)
        except Refusal as refusal:
            context["refusal"], status = str(refusal), refusal.status
        else:
            # The round's page shows what was skipped within a file, but not the files that were.
            rounds = {each.id for file in stored.files for each in file.rounds}
            if len(rounds) == 1 and not stored.warnings and not any(file.already_loaded for file in stored.files):
                return redirect("survey-round", rounds.pop())
            context["stored"] = stored
    context |= _choose_test(request)
    if context["test"] is not None:
        history, layers = _reports.overview(context["test"])
        context |= {
            "history": history,
            "chart": rounds_chart(history.rounds),
            "rounds": history.rounds[::-1][:_MAX_ROWS],
            "earlier": history.omitted_rounds + len(history.rounds[_MAX_ROWS:]),
            "targets": history.targets[:_MAX_TARGETS],
            "layers": layers,
        }
    context["page"] = Paginator(_reports.rounds(), _ROUNDS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "surveys/overview.html", context, status=status)


def round_(request: HttpRequest, round_id: int) -> HttpResponse:
    shown = get_object_or_404(Round, id=round_id)
    context: dict[str, Any] = {"round": shown}
    status = 200
    if request.method == "POST":
        try:
            return _change(request, shown)
        except Refusal as refusal:
            context["refusal"], status = str(refusal), refusal.status
    context |= _choose_test(request, shown)
    report = _reports.RoundReport(shown)
    units = [each for each in report.units if each.test == context["test"]]
    page = Paginator(units, _UNITS_PER_PAGE).get_page(request.GET.get("page"))
    context |= {
        "page": page,
        "rows": report.rows(list(page)),
        "spread": next((each for each in report.tests if each.test == context["test"]), None),
        "failed": report.failed[:_UNITS_PER_PAGE],
        "failed_count": len(report.failed),
        "runs": shown.runs.order_by("-warnings", "id")[:_MAX_ROWS],
        "run_count": shown.runs.count(),
        "layers": _reports.layer_losses(shown),
    }
    return render(request, "surveys/round.html", context, status=status)


def _change(request: HttpRequest, shown: Round) -> HttpResponse:
    require_operator(request)
    action = request.POST.get("action")
    if action == "delete":
        require_admin(request)
        shown.delete()
        return redirect("surveys")
    if action not in ("mark", "unmark"):
        raise Refusal(400, "action: expected mark, unmark or delete")
    Round.objects.filter(id=shown.id).update(is_baseline=action == "mark")
    return redirect(request.get_full_path())


def _choose_test(request: HttpRequest, within: Round | None = None) -> dict[str, Any]:
    names = _reports.names_of_tests(within)
    test = request.GET.get("test") if request.GET.get("test") in names else next(iter(names), None)
    offered = sorted({*names[:_MAX_TESTS], test}) if test is not None else []
    return {"test": test, "tests": offered, "limits": current_site().slow_disks}
