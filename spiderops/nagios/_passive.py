"""Sending every generated host and service its result."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx

from nagios_checks.output import one_line
from spiderops.alerts.results import Problem, Result
from spiderops.inventory.models import Heartbeat
from spiderops.nagios._answers import answer
from spiderops.nagios._facts import REACHABLE, Facts
from spiderops.nagios._objects import site_hosts
from spiderops.nagios._routes import NotSent, Submission, to_command_file, to_icinga, to_nrdp
from spiderops.nagios._wording import reply
from spiderops.site._nagios import Nagios
from spiderops.spool import PASSING_ERRORS

_PART = "nagios"
# A round ends before the next begins, so that results keep their order.
_SENDING_SECONDS = 40

_Route = Callable[[list[Submission], float], None]
_log = logging.getLogger(__name__)


def send(settings: Nagios) -> None:
    """Each route has a Heartbeat row, whose `error` is empty while it works."""
    routes: dict[str, _Route] = {}
    if settings.command_file:
        routes["command_file"] = partial(to_command_file, settings.command_file)
    if settings.nrdp:
        routes["nrdp"] = partial(to_nrdp, settings.nrdp)
    if settings.icinga:
        routes["icinga"] = partial(to_icinga, settings.icinga)
    Heartbeat.objects.filter(part=_PART).exclude(instance__in=routes).delete()
    if not routes:
        return
    submissions = _submissions(settings.host_prefix)
    # Side by side, so that a dead route delays no other.
    with ThreadPoolExecutor(len(routes)) as pool:
        errors = list(pool.map(partial(_error_of, submissions), routes.values()))
    for name, error in zip(routes, errors, strict=True):
        Heartbeat.beat(_PART, name, error=error and one_line(f"results for Nagios were not sent by {name}: {error}"))


def _error_of(submissions: list[Submission], route: _Route) -> str:
    try:
        route(submissions, time.monotonic() + _SENDING_SECONDS)
    except (NotSent, httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        return str(error) or type(error).__name__
    return ""


def _submissions(prefix: str) -> list[Submission]:
    facts = Facts(at_one_time=True)
    broken: dict[str, Result] = {}

    def result(check: str, scope: str) -> Result:
        try:
            return broken.get(check) or answer(facts, check, scope)
        except PASSING_ERRORS:
            raise
        except Exception as error:
            # One broken check must not leave all others to go stale.
            _log.exception("the check %s failed", check)
            broken[check] = Result("", None, [Problem("unknown", f"the check failed: {error!r}")])
            return broken[check]

    hosts = site_hosts(facts, prefix)
    # States go first, so that the services of a dead host find it down.
    states = [Submission(host.name, None, reply(REACHABLE, result(REACHABLE, host.scope))) for host in hosts]
    return states + [
        Submission(host.name, each.check, reply(each.check, result(each.check, host.scope)))
        for host in hosts
        for each in host.services
    ]
