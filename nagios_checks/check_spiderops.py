"""`check_spiderops --url URL --token-file FILE CHECK`: one of SpiderOps' checks as a Nagios plugin."""

import argparse
import http.client
import json
import os
import ssl
from urllib.parse import quote, urlsplit

from nagios_checks._plugin import RANKS, Outcome, Parser, run
from nagios_checks.output import NAGIOS_BYTES

__all__ = ["main"]

_TOKEN_VARIABLE = "SPIDEROPS_TOKEN"
_MAX_REPLY_BYTES = 2**20


def main(argv: "list[str] | None" = None) -> None:
    description = "Run one of SpiderOps' checks. GET /nagios/ lists them."
    parser = Parser("check_spiderops", description, timeout=10, max_bytes=NAGIOS_BYTES)
    parser.add_argument("--url", required=True, help="the address of SpiderOps, such as http://127.0.0.1:8000")
    parser.add_argument("--token-file", help=f"a file that holds an API token (default: ${_TOKEN_VARIABLE})")
    parser.add_argument("--ca-file", help="the certificates to trust for an https address")
    parser.add_argument("--scope", metavar="NAME", help="a host, array, file system, switch or other component")
    parser.add_argument("check", metavar="CHECK")
    arguments = parser.parse_args(argv)
    connection, token = _connection(parser, arguments), _token(parser, arguments.token_file)
    if arguments.scope == "":
        parser.error("--scope is empty")
    path = f"{urlsplit(arguments.url).path.rstrip('/')}/nagios/{quote(os.fsencode(arguments.check), safe='')}"
    if arguments.scope:
        path += f"?scope={quote(os.fsencode(arguments.scope), safe='')}"
    run(arguments.check, lambda: _ask(connection, path, token), arguments)


def _connection(parser: Parser, arguments: argparse.Namespace) -> http.client.HTTPConnection:
    """http.client follows no redirect and uses no proxy, so the token goes only where it is meant to."""
    try:
        url = urlsplit(arguments.url)
        if url.scheme not in ("http", "https") or not url.hostname or url.username or url.port == 0:
            raise ValueError("expected http://HOST:PORT or https://HOST:PORT")
        if url.scheme == "http":
            return http.client.HTTPConnection(url.netloc, timeout=arguments.timeout)
        context = ssl.create_default_context(cafile=arguments.ca_file)
        return http.client.HTTPSConnection(url.netloc, timeout=arguments.timeout, context=context)
    except OSError as error:
        parser.error(f"cannot read --ca-file: {error}")
    except (ValueError, http.client.InvalidURL) as error:
        parser.error(f"--url: {error}")


def _token(parser: Parser, path: "str | None") -> str:
    try:
        if path:
            with open(path, encoding="utf-8-sig") as file:
                token = file.read(4096).strip()
        else:
            token = os.environ[_TOKEN_VARIABLE].strip()
    except KeyError:
        parser.error(f"give --token-file, or set {_TOKEN_VARIABLE}")
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read the token: {error}")
    if not (token and all(" " <= each <= "~" for each in token)):
        parser.error("the token must be one line of text")
    return token


def _ask(connection: http.client.HTTPConnection, path: str, token: str) -> Outcome:
    try:
        connection.request("GET", path, None, {"Authorization": f"Bearer {token}", "Accept": "application/json"})
        response = connection.getresponse()
        body = response.read(_MAX_REPLY_BYTES)
    except (OSError, http.client.HTTPException) as error:
        # The guidelines keep UNKNOWN for the plugin's own failures, and blind monitoring is an emergency.
        return Outcome("critical", f"cannot reach SpiderOps: {error}")
    try:
        reply = dict(json.loads(body))
    except (ValueError, TypeError):
        reply = {}
    if response.status != 200 or reply.get("status") not in RANKS:
        reason = reply.get("error", "the reply is not a check's")
        status = "critical" if response.status >= 500 else "unknown"
        return Outcome(status, f"SpiderOps answered HTTP {response.status}: {reason}")
    outcome = Outcome(reply["status"], reply["summary"])
    outcome.details, outcome.left_out = list(reply.get("details", [])), int(reply.get("left_out", 0))
    outcome.counts = {label: int(count) for label, count in reply.get("perfdata", {}).items()}
    outcome.is_blind |= bool(reply.get("blind"))
    return outcome


if __name__ == "__main__":
    main()
