"""`check_spiderops --url URL --token-file FILE CHECK`: one of SpiderOps' checks as a Nagios plugin."""

import argparse
import http.client
import json
import os
import ssl
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlsplit

import nagiosplugin

__all__ = ["main"]

_STATES = {
    "ok": nagiosplugin.Ok,
    "warning": nagiosplugin.Warn,
    "critical": nagiosplugin.Critical,
    "unknown": nagiosplugin.Unknown,
}
_TOKEN_VARIABLE = "SPIDEROPS_TOKEN"
_MAX_REPLY_BYTES = 2**20


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse exits 2, which Nagios would take for CRITICAL."""
        print(f"SPIDEROPS UNKNOWN: {message}\n{self.format_usage()}", end="")
        sys.exit(nagiosplugin.Unknown.code)


class _RemoteCheck(nagiosplugin.Resource):
    def __init__(self, arguments: argparse.Namespace, token: str) -> None:
        self._arguments, self._token = arguments, token
        self.reply: dict[str, Any] = {}

    @property
    def name(self) -> str:
        return _one_line(self._arguments.check)

    def probe(self) -> Iterator[nagiosplugin.Metric]:
        try:
            self.reply = self._ask()
        except (OSError, http.client.HTTPException) as error:
            # The guidelines keep UNKNOWN for the plugin's own failures, and blind monitoring is an emergency.
            self.reply = {"status": "critical", "summary": f"cannot reach SpiderOps: {error}"}
        nagiosplugin.Runtime().output.add_longoutput([_one_line(line) for line in self.reply.get("details", [])])
        yield nagiosplugin.Metric("status", self.reply["status"], context="verdict")
        for label, count in self.reply.get("perfdata", {}).items():
            yield nagiosplugin.Metric(label, count, min=0, context="default")

    def _ask(self) -> dict[str, Any]:
        url, timeout = urlsplit(self._arguments.url), self._arguments.timeout
        # http.client follows no redirect and uses no proxy, so the token goes only where it is meant to.
        if url.scheme == "https":
            context = ssl.create_default_context(cafile=self._arguments.ca_file)
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                url.netloc, timeout=timeout, context=context
            )
        else:
            connection = http.client.HTTPConnection(url.netloc, timeout=timeout)
        headers = {"Authorization": f"Bearer {self._token}", "Accept": "application/json"}
        connection.request(
            "GET", f"{url.path.rstrip('/')}/nagios/{quote(self._arguments.check, safe='')}", None, headers
        )
        response = connection.getresponse()
        try:
            reply = dict(json.loads(response.read(_MAX_REPLY_BYTES)))
        except (ValueError, TypeError):
            reply = {}
        if response.status == 200 and reply.get("status") in _STATES:
            return reply
        reason = reply.get("error", "the reply is not a check's")
        status = "critical" if response.status >= 500 else "unknown"
        return {"status": status, "summary": f"SpiderOps answered HTTP {response.status}: {reason}"}


class _Verdict(nagiosplugin.Context):
    def evaluate(self, metric: nagiosplugin.Metric, resource: _RemoteCheck) -> nagiosplugin.Result:
        return nagiosplugin.Result(_STATES[metric.value], _one_line(resource.reply.get("summary", "")), metric)


class _Summary(nagiosplugin.Summary):
    def ok(self, results: nagiosplugin.Results) -> str:
        return str(results["status"].hint)

    problem = ok


def _one_line(text: object) -> str:
    return " ".join(str(text).replace("|", "/").split())


def _arguments(argv: list[str] | None) -> tuple[argparse.Namespace, str]:
    parser = _Parser(prog="check_spiderops", description="Run one of SpiderOps' checks. GET /nagios/ lists them.")
    parser.add_argument("--url", required=True, help="the address of SpiderOps, such as http://127.0.0.1:8000")
    parser.add_argument("--token-file", type=Path, help=f"a file that holds an API token (default: ${_TOKEN_VARIABLE})")
    parser.add_argument("--ca-file", help="the certificates to trust for an https address")
    parser.add_argument("-t", "--timeout", type=int, default=10, help="seconds (default: 10)")
    parser.add_argument("check", metavar="CHECK")
    arguments = parser.parse_args(argv)
    if not arguments.url.startswith(("http://", "https://")):
        parser.error("--url must start with http:// or https://")
    try:
        token = arguments.token_file.read_text("utf-8-sig") if arguments.token_file else os.environ[_TOKEN_VARIABLE]
    except KeyError:
        parser.error(f"give --token-file, or set {_TOKEN_VARIABLE}")
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read the token: {error}")
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        parser.error("the token must be one line of text")
    return arguments, token


@nagiosplugin.guarded(verbose=0)
def main(argv: list[str] | None = None) -> None:
    arguments, token = _arguments(argv)
    check = nagiosplugin.Check(_RemoteCheck(arguments, token), _Verdict("verdict"), _Summary())
    # The socket's timeout comes first; this one ends a reply that trickles.
    check.main(verbose=0, timeout=arguments.timeout + 2)


if __name__ == "__main__":
    main()
