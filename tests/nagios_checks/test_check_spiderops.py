import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from spiderops.cli._product import free_port
from tests.support.processes import check_spiderops


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text("secret\r\n")
    return tmp_path / "token"


def against(token, status, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.headers["Authorization"] == "Bearer secret" else 401)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        return check_spiderops("--url", f"http://127.0.0.1:{server.server_port}/", "--token-file", token, "raid")


@pytest.mark.parametrize(("status", "code"), [("ok", 0), ("warning", 1), ("critical", 2), ("unknown", 3)])
def test_status_text_and_perfdata(token, status, code):
    result = against(
        token, 200, {"status": status, "summary": "a|b\nc", "details": ["d|e"], "perfdata": {"problems": 2}}
    )
    assert (result.returncode, result.stdout) == (code, f"RAID {status.upper()} - a/b c | problems=2;;;0\nd/e\n")


@pytest.mark.parametrize(("status", "body", "code"), [(200, "a proxy's page", 3), (401, {}, 3), (503, {}, 2)])
def test_an_answer_that_is_no_result_is_never_ok(token, status, body, code):
    assert against(token, status, body).returncode == code


def test_an_unreachable_spiderops_is_critical(token):
    result = check_spiderops("--url", f"http://127.0.0.1:{free_port()}", "--token-file", token, "raid")
    assert (result.returncode, "cannot reach SpiderOps" in result.stdout) == (2, True)


@pytest.mark.parametrize("arguments", [[], ["--url", "http://127.0.0.1:1", "--token-file", "/absent", "raid"]])
def test_bad_usage_is_unknown(arguments):
    result = check_spiderops(*arguments)
    assert (result.returncode, result.stdout.startswith("SPIDEROPS UNKNOWN: ")) == (3, True)
