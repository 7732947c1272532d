"""The ways to hand results to Nagios and Icinga. Each ends by its deadline, which is on the monotonic clock."""

import errno
import os
import re
import select
import ssl
import stat
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus
from xml.etree import ElementTree

import httpx

from nagios_checks.output import EXIT_CODES
from spiderops.nagios._wording import Reply
from spiderops.site._nagios import IcingaApi, Nrdp

# Escaping at most doubles it, and with the names that is under the 4,096 bytes that a pipe takes in one piece.
_OUTPUT_BYTES = 1900
_NRDP_BATCH = 500
_REQUEST_SECONDS = 10
_MAX_REPLY_BYTES = 16 * 2**20


class NotSent(Exception):
    pass


@dataclass(frozen=True)
class Submission:
    host: str
    #: None for the host's own state.
    service: str | None
    reply: Reply

    @property
    def code(self) -> int:
        """A host is UP or DOWN, and as with an active check a warning leaves it UP."""
        return EXIT_CODES[self.reply.status] if self.service else int(self.reply.status not in ("ok", "warning"))

    @property
    def escaped_output(self) -> str:
        return self.reply.text(_OUTPUT_BYTES).rstrip("\n").replace("\\", "\\\\").replace("\n", "\\n")


def to_command_file(path: Path, submissions: list[Submission], deadline: float) -> None:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError as error:
        raise NotSent(f"{path}: {'nobody reads it' if error.errno == errno.ENXIO else error.strerror}") from error
    try:
        if not stat.S_ISFIFO(os.fstat(pipe).st_mode):
            raise NotSent(f"{path} is not a named pipe")
        for sent, each in enumerate(submissions):
            target = (
                f"SERVICE_CHECK_RESULT;{each.host};{each.service}" if each.service else f"HOST_CHECK_RESULT;{each.host}"
            )
            if not _write(pipe, f"[{time.time():.0f}] PROCESS_{target};{each.code};{each.escaped_output}\n", deadline):
                raise NotSent(f"{path} is full after {sent} of {len(submissions)} results")
    except OSError as error:
        raise NotSent(f"{path}: {error.strerror}") from error
    finally:
        os.close(pipe)


def _write(pipe: int, line: str, deadline: float) -> bool:
    while True:
        try:
            os.write(pipe, line.encode())
            return True
        except BlockingIOError:
            waiting = select.poll()
            waiting.register(pipe, select.POLLOUT)
            if (left := deadline - time.monotonic()) <= 0 or not waiting.poll(left * 1000):
                return False


def to_nrdp(nrdp: Nrdp, submissions: list[Submission], deadline: float) -> None:
    with _client(nrdp.ca_file) as client:
        for start in range(0, len(submissions), _NRDP_BATCH):
            results = ElementTree.Element("checkresults")
            for each in submissions[start : start + _NRDP_BATCH]:
                kind = "service" if each.service else "host"
                result = ElementTree.SubElement(results, "checkresult", type=kind, checktype="1")
                fields = {"hostname": each.host, "servicename": each.service, "state": str(each.code)}
                for tag, text in (fields | {"output": each.escaped_output}).items():
                    if text:
                        ElementTree.SubElement(result, tag).text = text
            token = nrdp.token.read()
            form = {"token": token, "cmd": "submitcheck", "XMLDATA": ElementTree.tostring(results).decode()}
            response = _post(client, nrdp.url, deadline, data=form)
            # NRDP refuses with HTTP 200, and says why in the body.
            if response.status_code != 200 or not re.search(r"<status>\s*0\s*</status>", response.text[:1000]):
                # It may repeat the request.
                text = response.text.replace(token, "(token)").replace(quote_plus(token), "(token)")
                said = re.search(r"<message>([^<]{0,200})", text[:1000])
                raise NotSent(f"HTTP {response.status_code}: {said[1] if said else 'the reply is not NRDP'}")


def to_icinga(api: IcingaApi, submissions: list[Submission], deadline: float) -> None:
    # Most hosts have the same to say, and one request can tell them all.
    alike: dict[tuple[str | None, int, str, str], list[str]] = defaultdict(list)
    for each in submissions:
        output = each.reply.text(_OUTPUT_BYTES, with_perfdata=False).rstrip("\n")
        alike[each.service, each.code, output, each.reply.performance].append(each.host)
    refused = []
    with _client(api.ca_file) as client:
        client.auth = (api.user, api.password.read())
        for (service, code, output, performance), hosts in alike.items():
            body = {
                "type": "Service" if service else "Host",
                "filter": ("service.name == own_name && " if service else "") + "host.name in own_hosts",
                "filter_vars": {"own_name": service, "own_hosts": hosts},
                "exit_status": code,
                "plugin_output": output,
                "performance_data": performance.split(),
                "check_source": "spiderops",
            }
            url = f"{api.url.rstrip('/')}/v1/actions/process-check-result"
            response = _post(client, url, deadline, json=body, headers={"Accept": "application/json"})
            if response.status_code not in (200, 404, 409, 500):
                raise NotSent(f"HTTP {response.status_code} {response.reason_phrase}")
            if _accepted(response) < len(hosts):
                refused.append(f"{service or 'the state'} of {hosts[0]}" + (" or its like" if hosts[1:] else ""))
    if refused:
        raise NotSent(f"Icinga did not take {refused[0]}; its objects may be outdated, or the API user may lack rights")


def _post(client: httpx.Client, url: str, deadline: float, **options: Any) -> httpx.Response:
    body = bytearray()
    with client.stream("POST", url, timeout=_time_left(deadline), **options) as response:
        for chunk in response.iter_raw():
            body += chunk
            _time_left(deadline)
            if len(body) > _MAX_REPLY_BYTES:
                raise NotSent(f"the reply passed the limit of {_MAX_REPLY_BYTES // 2**20} MiB")
    return httpx.Response(response.status_code, content=bytes(body))


def _accepted(response: httpx.Response) -> int:
    try:
        return sum(each["code"] == 200 for each in response.json()["results"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return 0


def _client(ca_file: Path | None) -> httpx.Client:
    # No proxy and no redirect, so that the secret goes only where it is meant to.
    verify = ssl.create_default_context(cafile=ca_file)
    return httpx.Client(verify=verify, trust_env=False, headers={"Accept-Encoding": "identity"})


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise NotSent("it is too slow to take all results")
    return min(left, _REQUEST_SECONDS)
