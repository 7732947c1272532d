import socket
import ssl
import subprocess

import pytest

from nagios_checks.check_spiderops import main
from spiderops.cli._product import free_port
from tests.nagios_checks.helpers import run, serving
from tests.support.processes import check_spiderops


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text("secret\r\n")
    return tmp_path / "token"


def against(token, status, body, *options):
    with serving(status, body) as (url, _):
        return run(main, "--url", url, "--token-file", token, *options, "raid")


@pytest.mark.parametrize(("status", "code"), [("ok", 0), ("warning", 1), ("critical", 2), ("unknown", 3)])
def test_status_text_and_perfdata(token, status, code):
    result = against(
        token, 200, {"status": status, "summary": "a|b\nc", "details": ["d|e"], "perfdata": {"problems": 2}}
    )
    assert result == (code, f"RAID {status.upper()} - a/b c | problems=2;;;0\nd/e\n")


@pytest.mark.parametrize(("status", "body", "code"), [(200, "a proxy's page", 3), (401, {}, 3), (503, {}, 2)])
def test_an_answer_that_is_no_result_is_never_ok(token, status, body, code):
    assert against(token, status, body)[0] == code


def test_an_unreachable_spiderops_is_critical(token):
    result = check_spiderops("--url", f"http://127.0.0.1:{free_port()}", "--token-file", token, "raid")
    assert (result.returncode, "cannot reach SpiderOps" in result.stdout) == (2, True)


@pytest.mark.parametrize("arguments", [[], ["--url", "http://127.0.0.1:1", "--token-file", "/absent", "raid"]])
def test_bad_usage_is_unknown(arguments):
    result = check_spiderops(*arguments)
    assert (result.returncode, result.stdout.startswith("SPIDEROPS UNKNOWN: ")) == (3, True)


@pytest.mark.parametrize(
    ("status", "problems", "blind", "options", "code"),
    [
        ("warning", 3, False, "-w 3", 0),
        ("warning", 4, False, "-w 3", 1),
        ("warning", 4, False, "-w 1 -c 3", 2),
        ("warning", 3, True, "-w 3", 3),
        ("unknown", 1, True, "-w 3 -c 5", 3),
        ("critical", 1, False, "-w 3", 2),
        ("critical", 1, False, "-c 3", 1),
        ("critical", 1, True, "-w 3 -c 3", 3),
        ("ok", 0, False, "-c 1:", 2),
        ("ok", 0, False, "-w ~:0 -c @10:20", 0),
        ("warning", 20, False, "-c @10:20", 2),
    ],
)
def test_a_range_replaces_only_its_own_level_and_never_excuses_stale_data(
    token, status, problems, blind, options, code
):
    body = {"status": status, "summary": "s", "perfdata": {"problems": problems}, "blind": blind}
    assert against(token, 200, body, *options.split())[0] == code


def test_output_keeps_to_its_limit_with_its_perfdata(token):
    body = {"status": "critical", "summary": "é" * 999, "details": ["ü" * 99] * 99, "left_out": 1}
    for limit in (200, 1023, 8191):
        options = ("--max-bytes", limit, "-w", "2", "-c", "@5:9")
        _, text = against(token, 200, body | {"perfdata": {"problems": 5}}, *options)
        first, *details, last = text.splitlines()
        assert (first.endswith("... | problems=5;2;@5:9;0"), last) == (True, f"and {100 - len(details)} more")
        assert len(text.encode()) <= limit


def test_the_scope_is_sent_whole_and_the_token_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SPIDEROPS_TOKEN", "secret")
    with serving(200, {"status": "ok", "summary": "s"}) as (url, paths):
        assert run(main, "--url", f"{url}base/", "--scope", "ef1/tray 2&é", "raid")[0] == 0
    assert paths == ["/base/nagios/raid?scope=ef1%2Ftray%202%26%C3%A9"]


def test_a_server_that_never_answers_is_critical_whatever_the_ranges(token):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        found = run(main, "--url", url, "--token-file", token, "-t", "0.1", "-w", "9", "-c", "9", "raid")
    assert found == (2, "RAID CRITICAL - cannot reach SpiderOps: timed out\n")


def test_a_certificate_must_be_trusted(token, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(200, {"status": "ok", "summary": "s"}, context) as (url, _):
        options = ("--url", url, "--token-file", token, "raid")
        assert (run(main, *options)[0], run(main, *options, "--ca-file", certificate)[0]) == (2, 0)


@pytest.mark.parametrize("option", ["-w=5:1", "-c=1:2:3", "-t=0", "--scope=", "--url=http://a:b", "--max-bytes=9"])
def test_a_bad_option_is_unknown(token, option):
    code, text = run(main, "--url", f"http://127.0.0.1:{free_port()}", "--token-file", token, option, "raid")
    assert (code, text.startswith("SPIDEROPS UNKNOWN: ")) == (3, True)
