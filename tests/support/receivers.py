"""Receivers on loopback: stand-ins for web services, an SMTP server, and the real Alertmanager.

Each is a context manager, and its `receiver(name)` gives its entry in the site file's `[[receivers]]`.
"""

import contextlib
import email
import email.policy
import json
import shutil
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from spiderops.cli._product import free_port
from spiderops.notifications._courier import deliver_due
from spiderops.notifications.message import Message
from spiderops.simulator._setup import _write_certificate
from tests.support.processes import eventually

SECRET = "s3cret" + "0" * 26


def message(key="k1", action="trigger", **fields):
    defaults = {
        "urgency": "page",
        "severity": "critical",
        "rule": "controller_down",
        "subject": "ef1",
        "summary": "Both controllers of ef1 are down",
        "impact": "56 OSTs are unreachable.",
        "next_step": "Check the power of rack 4.",
        "link": "http://127.0.0.1/alerts/1",
        "since": "2026-01-02T03:04:05Z",
    }
    return Message(key=key, action=action, **defaults | fields)


def deliver(site):
    """What the worker does twice a second."""
    for receiver in site.receivers:
        deliver_due(site, receiver)


def secret(folder, name, value=SECRET):
    (folder / name).write_text(value + "\n")
    return {"file": str(folder / name)}


def server_tls(folder):
    """A server's context, and the `ca_file` that makes it trusted."""
    _write_certificate(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate.pem", folder / "certificate-key.pem")
    return context, str(folder / "certificate.pem")


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    time: float

    @property
    def json(self):
        return json.loads(self.body)


class Webhook(ThreadingHTTPServer):
    """Takes everything, once the `(status, headers)` in `script` are used up. It hangs while `answering` is clear."""

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.folder, self.requests, self.accepted, self.script = folder, [], [], []
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up, and refuse certificates."""

    def judge(self, request):
        return 200, {}, ""

    def receiver(self, name="hook"):
        url = secret(self.folder, f"{name}-url", f"{self.url}/hooks/{SECRET}")
        return {"name": name, "type": "webhook", "url": url, "signing_key": secret(self.folder, "signing-key")}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, dict(self.headers), body, time.time())
        server.requests.append(request)
        server.answering.wait()
        # A scripted error echoes the request, secrets and all, as careless servers do.
        echo = f"{self.path} {body[:100].decode(errors='replace')}"
        status, headers, text = (*server.script.pop(0), echo) if server.script else server.judge(request)
        if status < 300:
            server.accepted.append(request)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text.encode())}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *_):
        """Every request would be a line."""


class PagerDuty(Webhook):
    """The documented rules of Events v2. `open` has the open alerts. Past `allowance` events, it answers 429."""

    def __init__(self, folder, tls=None):
        super().__init__(folder, tls)
        self.open, self.allowance = {}, float("inf")

    def judge(self, request):
        if len(self.accepted) >= self.allowance:
            return 429, {}, ""
        if errors := [name for name, is_valid in self._checks(request).items() if not is_valid]:
            return 400, {}, json.dumps({"status": "invalid event", "errors": errors})
        event = request.json
        if event["event_action"] == "trigger":
            self.open[event["dedup_key"]] = event
        elif event["event_action"] == "resolve":
            self.open.pop(event["dedup_key"], None)
        return 202, {}, json.dumps({"status": "success", "dedup_key": event["dedup_key"]})

    def _checks(self, request):
        event = request.json
        checks = {
            "path": request.path == "/v2/enqueue",
            "type": request.headers["Content-Type"] == "application/json",
            "size": len(request.body) <= 512_000,
            "routing_key": len(event.get("routing_key", "")) == 32,
            "event_action": event.get("event_action") in ("trigger", "acknowledge", "resolve"),
            "dedup_key": 0 < len(event.get("dedup_key", "")) <= 255,
        }
        if event.get("event_action") == "trigger":
            payload = event.get("payload", {})
            checks["summary"] = 0 < len(payload.get("summary", "")) <= 1024
            checks["source"] = bool(payload.get("source"))
            checks["severity"] = payload.get("severity") in ("critical", "error", "warning", "info")
        return checks

    def receiver(self, name="pager"):
        key = secret(self.folder, "routing-key")
        return {"name": name, "type": "pagerduty", "url": f"{self.url}/v2/enqueue", "routing_key": key}


class Smtp:
    """`mail` is the site file's `[mail]`. With `tls`, it demands a login. `refusals` has a reply for an address."""

    def __init__(self, folder, tls="none"):
        self.messages, self.recipients, self.refusals, self.ca_file = [], [], {}, None
        self.mail = {"host": "127.0.0.1", "port": free_port(), "tls": tls, "sender": "spiderops@example.org"}
        options = {}
        if tls != "none":
            context, self.ca_file = server_tls(folder)
            self.mail |= {"user": "monitor", "password": secret(folder, "mail-password")}
            options = {"authenticator": self._authenticate}
            if tls == "starttls":
                options |= {"tls_context": context, "require_starttls": True, "auth_required": True}
            else:
                options |= {"ssl_context": context, "auth_require_tls": False}
        self._controller = Controller(self, "127.0.0.1", self.mail["port"], server_hostname="localhost", **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"monitor", SECRET.encode()), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def receiver(self, name="mail", to=("oncall@example.org",)):
        return {"name": name, "type": "email", "to": list(to)} | ({"ca_file": self.ca_file} if self.ca_file else {})


class Alertmanager:
    """The real one, alone. It passes what it is told on to `self.hook`."""

    def __init__(self, folder):
        self._program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
        if not self._program:
            pytest.skip("Alertmanager is not installed")
        self._address = f"127.0.0.1:{free_port()}"
        self._folder = folder / f"alertmanager-{self._address.partition(':')[2]}"
        self.url = f"http://{self._address}"

    def __enter__(self):
        self._folder.mkdir(exist_ok=True)
        with contextlib.ExitStack() as stack:
            self.hook = stack.enter_context(Webhook(self._folder))
            route = {"receiver": "hook", "group_by": ["key"], "group_wait": "0s", "group_interval": "200ms"}
            receivers = [{"name": "hook", "webhook_configs": [{"url": self.hook.url}]}]
            (self._folder / "config.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
            options = ["--config.file=config.yml", "--storage.path=data", "--cluster.listen-address="]
            command = [self._program, *options, f"--web.listen-address={self._address}", "--log.level=error"]
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=self._folder)).kill)
            eventually(self._is_ready, timeout=30)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _is_ready(self):
        with contextlib.suppress(httpx.TransportError):
            return self._get("/-/ready").is_success

    def _get(self, path):
        return httpx.get(self.url + path, trust_env=False)

    @property
    def firing(self):
        return self._get("/api/v2/alerts").json()

    @property
    def notified(self):
        """The status of each notification that it sent."""
        return [each.json["status"] for each in self.hook.accepted]

    def receiver(self, name="alertmanager"):
        return {"name": name, "type": "alertmanager", "urls": [self.url]}
