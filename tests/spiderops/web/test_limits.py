"""How large and how frequent requests may be."""

from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User

from spiderops._rates import Allowances
from spiderops.site import current_site
from spiderops.web import _limits, _middleware
from spiderops.web.accounts import create_token
from spiderops.web.models import AuditEntry
from tests.support.access import holder, person, routes, use_site_file, visitor


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(_middleware, "time", clock)
    return clock


@pytest.fixture
def slow_site(monkeypatch, tmp_path):
    use_site_file(monkeypatch, tmp_path, "access.rate_factor = 0.001")
    yield
    current_site.cache_clear()


def admitted(rate, per_second, seconds):
    allowances = Allowances()
    times = (number / per_second for number in range(per_second * seconds))
    return sum(not allowances.take(rate, "caller", now, 1) for now in times)


def test_a_caller_gets_its_burst_and_then_its_rate():
    assert admitted(_limits.READS, 1000, 30) == pytest.approx(2000 + 100 * 30, abs=2)
    assert admitted(_limits.CHECKS, 500, 100) == 50_000
    # Every source of 1,000 servers at the same moment, with one token and from behind one address.
    assert admitted(_limits.PUSHES, 15_000, 1) == 15_000


@pytest.mark.usefixtures("slow_site")
def test_too_many_requests_cost_no_other_caller_and_no_other_kind(client, clock):
    assert [client.get("/api/v1/me").status_code for _ in range(3)] == [200, 200, 429]
    refusal = client.get("/problems")
    assert refusal["Retry-After"] == "10"
    assert refusal.json() == {"error": "too many pages and queries: the limit is 0.1 a second; try again in 10 s"}
    other = {"authorization": f"Bearer {create_token(User.objects.get(), 'other')}"}
    assert client.get("/api/v1/me", headers=other).status_code == 200
    assert client.get("/api/v1/me", REMOTE_ADDR="127.0.0.2").status_code == 200
    assert [client.get("/nagios/").status_code for _ in range(21)] == [200] * 20 + [429]
    assert [client.get("/metrics").status_code for _ in range(2)] == [200, 429]
    assert [client.post("/api/v1/pauses/resume", {}, "application/json").status_code for _ in range(2)] == [200, 429]
    assert AuditEntry.objects.count() == 1
    clock.now += 10
    assert [client.get("/api/v1/me").status_code for _ in range(2)] == [200, 429]


@pytest.mark.usefixtures("slow_site", "clock")
def test_strangers_lock_out_neither_a_token_nor_the_health_check(client):
    wrong = {"authorization": "Bearer wrong"}
    assert [client.get(path, headers=wrong).status_code for path in ("/nagios/", "/", "/login")] == [401, 429, 429]
    assert [client.get(path).status_code for path in ("/nagios/", "/healthz", "/healthz")] == [200, 503, 429]


@pytest.mark.usefixtures("db", "slow_site", "clock")
def test_pushes_have_a_rate_of_their_own():
    token = create_token(User.objects.create(username="root", is_staff=True), "servers", "push", "oss1")
    server = visitor(authorization=f"Bearer {token}")
    assert [server.post("/api/v1/push/oss1/due").status_code for _ in range(21)] == [404] * 20 + [429]


@pytest.mark.usefixtures("db", "quick_passwords")
def test_no_route_reads_a_body_past_the_limit():
    admin, past = person("admin"), {"CONTENT_LENGTH": str(16 * 2**20 + 1)}
    assert "larger than the limit of 16 MiB" in admin.post("/benchmarks", **past).text
    program = holder(User.objects.get(), "full")
    assert {program.post(path, **past).status_code for path in routes()} == {413}
    reply = visitor().post("/login", {"username": "a", "password": "b" * 2**16})
    assert (reply.status_code, "limit of 64 KiB" in reply.text) == (413, True)


def test_the_limits_of_nesting_and_of_fields(client):
    def post(depth):
        return client.post("/api/v1/pauses/resume", '{"a":' * depth + "1" + "}" * depth, "application/json")

    assert post(20).status_code == 200
    for reply in (post(21), post(100_000)):
        assert (reply.status_code, "deeper than the limit of 20" in reply.json()["error"]) == (400, True)
    reply = client.get("/api/v1/components?" + "a&" * 1001)
    assert (reply.status_code, "over 1,000 fields" in reply.json()["error"]) == (400, True)
