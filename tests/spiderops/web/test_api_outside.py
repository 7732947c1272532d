"""The API as other programs see it: curl, a browser, and schemathesis."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
import schemathesis
from django.contrib.auth.models import User
from django.core.handlers.wsgi import WSGIHandler
from django.utils import timezone
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from spiderops.inventory.models import Component
from spiderops.metrics.families import METRICS
from spiderops.reports.weekly import make_report
from spiderops.site import current_site
from spiderops.web.access.users import add_user
from spiderops.web.accounts import create_token
from spiderops.web.models import Token
from tests.support import saved_samples
from tests.support.access import PASSWORD
from tests.support.database import disk, host, ost, poll
from tests.support.operating import web_server

pytestmark = pytest.mark.usefixtures("quick_passwords")
DOCS = Path(__file__).parents[3] / "docs"
#: Shared among the operations, so that more routes do not make the test longer.
REQUESTS = int(os.environ.get("FUZZ_REQUESTS", 700))


@pytest.fixture
def token(db):
    for step in (0, 1):
        then = time.time() - 20 + 10 * step
        poll("oss1", then, host(health="healthy"), ost(0, write_bytes=100 * step), ost(1, write_bytes=300 * step))
        poll("ef1", then, disk(read_ops=step))
    return create_token(add_user("admin", "admin", PASSWORD), "test")


def test_the_curl_examples_in_the_manual(token, tmp_path):
    """An example's output holds whatever its `# gives:` line says."""
    text = "".join((DOCS / name).read_text() for name in ("rest.md", "access.md", "jobs.md", "benchmarks.md"))
    (tmp_path / "jobs.csv").write_text(re.search("```csv\n(id,.*?)```", text, re.DOTALL)[1])
    (tmp_path / "osts.csv").write_text(saved_samples.SURVEY)
    examples = re.findall(r"^(curl (?:.*\\\n)*.*)\n# gives: (.+)$", text, re.MULTILINE)
    assert len(examples) == len(re.findall(r"^\s*curl ", text, re.MULTILINE)) > 5
    with web_server() as url:
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "URL": url, "TOKEN": token}
        for example, expected in examples:
            assert '"$URL/' in example
            done = subprocess.run(
                example, shell=True, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=60
            )
            assert (done.returncode, expected in done.stdout) == (0, True), (example, done.stdout)


def test_an_admin_makes_a_token_and_tries_the_documentation_offline(token, page):
    with web_server() as url:
        page.goto(f"{url}/accounts")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        page.get_by_label("New token").fill("grafana")
        page.get_by_role("button", name="Create token").click()
        assert page.locator("#secret").inner_text().startswith("spo_")
        page.get_by_role("button", name="Revoke grafana").click()
        page.get_by_text("revoked", exact=True).wait_for()
        page.goto(f"{url}/api-docs")
        operation = page.locator(".opblock-post").filter(has=page.locator('[data-path="/api/v1/reports"]'))
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/api/v1/reports") as reply:
            operation.get_by_role("button", name="Execute").click()
        assert reply.value.status == 201


def test_schemathesis_finds_no_server_error(token):
    application, headers = WSGIHandler(), {"Authorization": f"Bearer {token}"}
    make_report(current_site(), timezone.now())
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application, headers=headers)
    operations = [each.ok() for each in schema.get_all_operations()]
    # Made-up names and ids would seldom get past a 404.
    real = {"name": list(METRICS), "component_id": list(Component.objects.order_by("id").values_list("id", flat=True))}
    faults, answered = {}, set()

    def fuzz(operation):
        @seed(7)
        @settings(
            max_examples=max(REQUESTS // len(operations), 5),
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode), st.data())
        def send(case, data):
            for name, made_up in (case.path_parameters or {}).items():
                known = real.get(name, [1, 2**63] if name.endswith("_id") else [])
                case.path_parameters[name] = data.draw(st.sampled_from([*known, made_up]))
            reply = case.call(headers=headers)
            if reply.status_code >= 500 or (reply.status_code >= 400 and list(json.loads(reply.content)) != ["error"]):
                faults[operation.label] = (reply.status_code, case.path_parameters, case.query, case.body)
            assert reply.status_code != 401
            if reply.status_code < 300:
                answered.add(operation.label)
            if operation.method.lower() != "get":
                # It may have revoked its own token.
                Token.objects.update(revoked_at=None)
                User.objects.filter(username="admin").update(is_active=True, is_staff=True)

        send()

    for operation in operations:
        fuzz(operation)
    assert faults == {}
    assert len(answered) > len(operations) / 2
