"""Problems in, notifications out: holds, flapping, folding, routes, and what people do."""

from datetime import timedelta

import pytest

from spiderops.alerts import _findings, actions
from spiderops.alerts.checks import CHECKS, RULES, open_problems
from spiderops.alerts.configuration import mistakes
from spiderops.alerts.evaluation import evaluate
from spiderops.alerts.maintenance import open_window
from spiderops.alerts.models import Alert
from spiderops.alerts.results import Result
from spiderops.alerts.rules import Check
from spiderops.events.incidents import correlate_pending
from spiderops.events.store import Lines, LineStore
from spiderops.inventory.models import Component, Link, Maintenance
from spiderops.metrics.families import FAMILIES
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.slowdisks._traces import ost_trace
from tests.support.database import now
from tests.support.processes import CHECKOUT
from tests.support.receivers import Smtp, deliver
from tests.support.watching import sent, site_with

pytestmark = pytest.mark.usefixtures("db")

PEOPLE = [{"name": name, "type": "email", "to": [f"{name}@example.org"]} for name in ("day", "night", "boss")]


class Desk:
    """A site of two servers on one array, whose checks find what the test says."""

    def __init__(self, monkeypatch):
        self.site, self.now, self.problems, self.error = site_with(), now() - timedelta(days=1), [], None
        real = {name: CHECKS[name] for name in ("incidents", "site-rules")}
        monkeypatch.setattr(_findings, "CHECKS", real | {"test": Check("test", self._find, ())})
        self.ids = {}
        self.add("array", "ef1")
        for number in range(1, 7):
            host = self.ids.get(f"oss{number % 2}") or self.add("host", f"oss{number % 2}")
            self.add("ost", f"fs-OST000{number}", served_by=host, stored_on=self.add("volume", f"v{number}", "ef1"))

    def add(self, kind, name, array=None, **links):
        attributes = {"array": array} if array else {}
        made = Component.objects.create(kind=kind, key=name, name=name, attributes=attributes, first_seen=self.now)
        for relation, parent in links.items():
            Link.objects.create(child=made, relation=relation, parent_id=parent, since=self.now)
        self.ids[name] = made.id
        return made.id

    def _find(self, context):
        if self.error:
            raise self.error
        return Result("things", 1, [RULES[x].problem("critical", f"{y} {x}", self.ids[y]) for x, y in self.problems])

    def run(self, seconds, *problems, step=30):
        """Returns what was sent meanwhile."""
        before, self.problems = len(sent()), problems
        for _ in range(max(1, seconds // step)):
            self.now += timedelta(seconds=min(step, seconds))
            evaluate(self.site, self.now)
        return [(each["action"], each["receiver"], each["subject"]) for each in sent()[before:]]

    def log(self, *lines):
        LineStore(self.site).store(Lines(received_at=self.now.timestamp(), lines=list(lines)))
        correlate_pending(self.site, self.now)


@pytest.fixture
def desk(monkeypatch):
    return Desk(monkeypatch)


DOWN, MISSING = ("source-down", "oss1"), ("target-missing", "fs-OST0001")


def test_a_problem_must_outlast_its_hold_time(desk):
    assert desk.run(120, MISSING) + desk.run(30) + desk.run(120, MISSING) == []
    assert desk.run(30, MISSING) == [("trigger", "pager", "fs-OST0001")]


@pytest.mark.parametrize(("head_start", "pages"), [(40, [("trigger", "pager", "ef1/A")]), (80, [])])
def test_a_cause_that_is_polled_late_is_held_from_its_first_symptom_unless_that_is_older(desk, head_start, pages):
    desk.add("controller", "ef1/A", "ef1")
    lost, failed = ("paths-lost", "oss1"), ("controller-failed", "ef1/A")
    assert desk.run(head_start, lost, step=10) + desk.run(20, lost, failed, step=10) == []
    assert desk.run(10, lost, failed) == pages


def test_flapping_is_damped(desk):
    for _ in range(6):
        desk.run(60, DOWN)
        desk.run(180)
    assert [each["action"] for each in sent()] == ["trigger", "resolve", "trigger", "resolve", "trigger"]
    assert desk.run(600) == [("resolve", "pager", "oss1")]


def test_a_dead_array_is_one_page_with_cause_impact_next_step_and_link_even_if_its_symptoms_come_first(desk):
    desk.site = site_with(url="https://spiderops.example.org/")
    symptoms = [
        ("lustre-unhealthy", "oss0"),
        ("no-paths", "oss1"),
        *(("target-missing", f"fs-OST000{n}") for n in (1, 2)),
    ]
    desk.run(5, *symptoms)
    assert desk.run(300, ("source-down", "ef1"), *symptoms) == [("trigger", "pager", "ef1")]
    (message,) = sent()
    assert (message["summary"], message["next_step"]) == ("ef1 source-down", RULES["source-down"].advice)
    assert message["impact"].startswith(
        "Concerns fs-OST0001, fs-OST0002, fs-OST0003 and 3 more. Also: target-missing (2)"
    )
    assert message["link"] == f"https://spiderops.example.org/alerts/{Alert.objects.get().id}"
    assert [(each.text, len(each.symptoms)) for _, each in open_problems(desk.now)] == [("ef1 source-down", 4)]


def test_a_cause_that_is_found_late_takes_over_without_a_second_page(desk):
    desk.run(180, MISSING)
    assert desk.run(180, DOWN, MISSING) == []
    assert Alert.objects.get().subject == "oss1"


def test_a_symptom_that_outlives_its_cause_pages_and_one_that_follows_it_does_not(desk):
    desk.run(180, DOWN, MISSING, ("target-missing", "fs-OST0003"))
    assert desk.run(90, MISSING, ("target-missing", "fs-OST0003")) == [("resolve", "pager", "oss1")]
    assert desk.run(180, MISSING) == [("trigger", "pager", "fs-OST0001")]


def test_separate_faults_page_apart_but_a_crowd_of_one_rule_is_one_to_the_last(desk):
    assert len(desk.run(60, DOWN, ("source-down", "oss0"))) == 2
    desk.run(60)
    full = [("target-space", f"fs-OST000{number}") for number in range(1, 7)]
    assert desk.run(120, *full) + desk.run(600, *full[4:]) == [("trigger", "pager", "fs-OST0001")]
    assert sent()[-1]["summary"].endswith("(and 5 more like it)")


def test_a_ticket_that_becomes_a_page_rings_although_it_was_acknowledged(desk):
    desk.run(180, ("lustre-stopped", "oss1"))
    actions.acknowledge(Alert.objects.get(), by="me", reason="tomorrow", site=desk.site, now=desk.now)
    desk.run(180, ("lustre-stopped", "oss1"), MISSING)
    assert [(each["action"], each["urgency"]) for each in sent()][2:] == [("resolve", "ticket"), ("trigger", "page")]
    assert sent()[0]["key"] != sent()[-1]["key"]


def test_a_page_that_has_been_only_a_ticket_for_an_hour_rings_when_it_worsens_again(desk):
    def full(urgency, seconds):
        desk.site = site_with(alerts={"overrides": [{"rule": "target-space", "urgency": urgency}]})
        return desk.run(seconds, ("target-space", "fs-OST0001"), step=300)

    full("page", 600)
    actions.acknowledge(Alert.objects.get(), by="me", reason="purging", site=desk.site, now=desk.now)
    assert full("ticket", 3000) + full("page", 300) + full("ticket", 3600) == []
    full("ticket", 300)
    full("page", 300)
    told = [(each["action"], each["urgency"]) for each in sent()][2:]
    assert told == [("resolve", "page"), ("trigger", "ticket"), ("resolve", "ticket"), ("trigger", "page")]


def test_a_page_that_follows_an_old_ticket_has_its_own_hold_time(desk):
    desk.run(3600, ("target-degraded", "fs-OST0001"), step=600)
    assert desk.run(90, MISSING) == []
    assert ("trigger", "pager", "fs-OST0001") in desk.run(60, MISSING)


def test_no_window_covers_a_double_mount(desk):
    open_window("oss[0-1]", by="me", reason="failover", seconds=600, since=desk.now)
    assert desk.run(60, ("target-mounted-twice", "fs-OST0001")) == [("trigger", "pager", "fs-OST0001")]


def test_a_file_system_in_an_override_stands_for_its_servers_too(desk):
    desk.site = site_with(alerts={"overrides": [{"rule": "source-down", "components": "fs", "enabled": False}]})
    assert desk.run(300, DOWN) == []


def test_nothing_resolves_because_its_check_broke(desk):
    desk.run(60, DOWN)
    desk.error = KeyError("bug")
    assert desk.run(400) == [("trigger", "pager", "test")]
    assert sent()[-1]["summary"] == "the check test cannot run (KeyError)"


def test_routes_repeat_and_escalate_until_someone_acknowledges(desk):
    night = {"urgency": "page", "subjects": "oss[0-1]", "receivers": ["night"], "repeat": "20m"}
    routes = [night | {"escalate_after": "15m", "escalate_to": ["boss"]}, {"urgency": "ticket", "receivers": ["day"]}]
    desk.site, drift = site_with(receivers=PEOPLE, alerts={"routes": routes}), ("array-fan", "ef1")
    assert sorted(desk.run(600, DOWN, drift, step=300)) == [("trigger", "day", "ef1"), ("trigger", "night", "oss1")]
    assert desk.run(1200, DOWN, drift, step=300) == [("trigger", "boss", "oss1"), ("trigger", "night", "oss1")]
    actions.acknowledge(Alert.objects.get(subject="oss1"), by="me", reason="on it", site=desk.site, now=desk.now)
    assert [each["receiver"] for each in sent("acknowledge")] == ["boss", "night"]
    assert desk.run(30_000, DOWN, drift, step=10_000) == []
    # No route takes this page.
    assert len(desk.run(60, DOWN, drift, ("group-failed", "v2"))) == 3


def test_a_silence_holds_back_a_page_until_it_ends_but_never_a_resolve(desk):
    desk.run(60, DOWN)
    given = {"by": "me", "reason": "known", "site": desk.site, "now": desk.now}
    actions.silence(rule="source-*", subject="oss*", seconds=300, **given)
    assert desk.run(240, ("source-down", "oss0")) == [("resolve", "pager", "oss1")]
    assert "me: known" in Alert.objects.get(subject="oss0").muted
    assert desk.run(60, ("source-down", "oss0")) == [("trigger", "pager", "oss0")]


def test_a_window_covers_only_what_its_work_causes_and_runs_out(desk):
    window = open_window("oss1", by="me", reason="memory", seconds=600, since=desk.now)
    assert desk.run(300, DOWN, MISSING, ("target-missing", "fs-OST0002")) == [("trigger", "pager", "fs-OST0002")]
    assert ("trigger", "pager", "oss1") in desk.run(330, DOWN, MISSING)
    window.refresh_from_db()
    assert [each["component"] for each in window.outstanding] == ["oss1", "fs-OST0001"]


def test_neither_a_window_nor_a_silenced_ticket_swallows_a_page_that_it_does_not_cover(desk):
    for name in "AB":
        desk.add("controller", name, "ef1")
    open_window("A", by="me", reason="firmware", seconds=7200, since=desk.now)
    planned = [("controller-failed", "A"), ("paths-lost", "oss1")]
    assert desk.run(300, *planned) == []
    assert desk.run(90, *planned, ("controller-failed", "B")) == [("trigger", "pager", "B")]
    desk.run(90)
    actions.silence(
        rule="lustre-stopped", subject="", seconds=900, by="me", reason="known", site=desk.site, now=desk.now
    )
    desk.run(180, ("lustre-stopped", "oss1"), MISSING)
    assert (sent()[-1]["subject"], sent()[-1]["urgency"]) == ("oss1", "page")


def test_a_worse_page_on_the_same_component_rings_anew(desk):
    desk.run(180, MISSING)
    assert ("trigger", "pager", "fs-OST0001") in desk.run(60, ("target-mounted-twice", "fs-OST0001"))


def test_the_hours_of_a_window_stay_out_of_slow_disk_baselines(desk):
    row = (3600, 1e9, 1e9, 1000, 1000, 10, 10, 0)
    hours = [now() - timedelta(hours=ago) for ago in (3, 9)]
    write_samples(FAMILIES["ost"], [(hour, desk.ids[f"fs-OST000{n}"], *row) for hour in hours for n in (1, 2)])
    roll_up()
    open_window("oss1", by="me", reason="memory", seconds=3 * 3600, since=now() - timedelta(hours=5))
    latency = ost_trace(now())[1].latency
    assert [int((latency[row] > 0).sum()) for row in (0, 1)] == [1, 2]


def test_overrides_change_a_rule_for_some_components(desk):
    overrides = [
        {"rule": "target-missing", "hold": 0, "urgency": "ticket"},
        {"rule": "target-missing", "components": "oss0", "enabled": False},
    ]
    desk.site = site_with(alerts={"overrides": overrides})
    assert desk.run(60, MISSING, ("target-missing", "fs-OST0002")) == [("trigger", "pager", "fs-OST0001")]
    assert sent()[0]["urgency"] == "ticket"


def test_a_sites_own_rule_on_a_metric_has_limits_by_component_and_hysteresis(desk):
    rule = {"name": "slow-writes", "metric": "ost.write_latency", "above": 0.1, "over": "30s"}
    override = {"rule": "slow-writes", "components": "fs-OST0002", "limits": {"above": 1}}
    desk.site = site_with(alerts={"rules": [rule], "overrides": [override]})
    told = []
    for latency in (0.099, 0.2, 0.2, 0.099, 0.099, 0.099, 0.05, 0.05):
        row = (30, 0, 1e6, 0, 100, 0, 100 * latency, 0)
        moment = desk.now + timedelta(seconds=20)
        write_samples(FAMILIES["ost"], [(moment, desk.ids[f"fs-OST000{n}"], *row) for n in (1, 2)])
        told.append([action for action, _, _ in desk.run(30)])
    assert told == [[], [], ["trigger"], [], [], [], ["resolve"], []]
    assert sent()[0]["summary"] == "ost.write_latency of fs-OST0001 is 0.2 s, with a limit of 0.1"


def test_mistakes_in_the_site_file_name_the_key():
    alerts = {
        "rules": [{"name": "drift", "metric": "ost.write_latncy", "above": 1}],
        "overrides": [{"rule": "disk-faild"}, {"rule": "target-space", "limits": {"full": 1}}],
    }
    assert list(mistakes(site_with(alerts=alerts), RULES)) == [
        "alerts.rules[1].name: there is already a rule named drift",
        "alerts.rules[1].metric: there is no metric 'ost.write_latncy'; did you mean ost.write_latency?",
        "alerts.overrides[1].rule: there is no rule 'disk-faild'; did you mean disk-failed?",
        "alerts.overrides[2].limits: target-space has no limit 'full'; it has warning, critical",
    ]
    with pytest.raises(ValueError, match="expected one of the receivers"):
        site_with(alerts={"routes": [{"receivers": ["nobody"]}]})


def test_evictions_after_a_reboot_and_a_clients_crash_page_nobody_but_a_servers_crash_does(desk):
    evicted = "Lustre: fs-OST000{}: haven't heard from client x (at 10.1.0.{}@o2ib) in 227 seconds"
    desk.log(
        *((f"oss{n % 2}", evicted.format(2 - n % 2, n)) for n in range(200)), ("nid7", "Kernel panic - not syncing: x")
    )
    desk.run(60)
    assert [each["urgency"] for each in sent()] == ["ticket", "ticket"]
    desk.log(("oss1", "LustreError: 1:0:(a.c:1:f()) LBUG"))
    desk.run(60)
    desk.run(120, DOWN)
    assert [each["summary"][:16] for each in sent("trigger") if each["urgency"] == "page"] == ["oss1: Lustre hit"]


def test_a_page_and_its_resolve_reach_a_mail_server(desk, tmp_path):
    with Smtp(tmp_path) as smtp:
        desk.site = site_with(mail=smtp.mail)
        desk.run(60, DOWN)
        desk.run(60)
        deliver(desk.site)
    assert ["oss1 source-down" in each["Subject"] for each in smtp.messages] == [True, True]


def test_people_act_through_rest_and_the_pages_and_it_is_recorded(desk, client):
    def post(path, **given):
        return client.post(f"/api/v1/{path}", given, "application/json")

    desk.run(60, DOWN)
    (alert,) = client.get("/api/v1/alerts?state=open").json()["items"]
    history = post(f"alerts/{alert['id']}/acknowledge", reason="<b>on it</b>").json()["history"]
    assert (history[-1]["by"], history[-1]["text"]) == ("admin", "acknowledged: <b>on it</b>")
    window = post("maintenance", names="oss[0-1]", duration="1h", reason="<b>on it</b>").json()
    silence = post("silences", rule="drift", duration="1h", reason="upgrade").json()
    for path in (f"/alerts/{alert['id']}", "/maintenance"):
        assert "&lt;b&gt;on it" in client.get(path).content.decode()
    assert "acknowledged by admin" in client.get("/alerts").content.decode()
    assert "disk-failed" in client.get("/alerts/rules").content.decode()
    assert post(f"silences/{silence['id']}/end").json()["ended_by"] == "admin"
    assert post(f"maintenance/{window['id']}/close").json()["outstanding"][0]["text"] == "oss1 source-down"
    assert not Maintenance.current(now()).exists()
    refused = [
        post("maintenance", names="oss9", duration="1h", reason="x"),
        post("maintenance", names="oss1", duration="1y", reason="x"),
        post("maintenance", names="oss1", duration="1h", reason=" "),
        post("silences", rule="no-such", duration="1h", reason="x"),
    ]
    assert {each.status_code for each in refused} == {400}


def test_the_manual_says_what_to_do_about_every_rule():
    manual = "".join(page.read_text() for page in CHECKOUT.glob("docs/*.md"))
    assert [name for name in RULES if f"`{name}`" not in manual] == []
