from datetime import timedelta

import pytest

from spiderops.events.store import Lines, LineStore
from spiderops.events.tasks import correlate
from spiderops.site import Site
from tests.support.database import now

HOSTILE = "<script>alert(1)</script> 100%_"


def store(*lines, ago=0):
    LineStore(Site()).store(Lines(received_at=(now() - timedelta(seconds=ago)).timestamp(), lines=list(lines)))


@pytest.fixture
def get(client):
    store(("oss1", "Lustre: Failing over fs-OST0001"), ago=7200)
    store(
        ("oss2", f"LustreError: {HOSTILE} LBUG"),
        ("mds1", "<6>1 - - cron - - - run 1"),
        ("mds1", "<6>1 - - cron - - - run 2"),
    )
    correlate()
    return lambda path, **query: client.get(path, query)


def test_search_by_time_host_kind_target_and_text_with_stable_pages(get):
    def hosts(**query):
        return [line["host"] for line in get("/api/v1/logs", **query).json()["items"]]

    assert hosts() == ["mds1", "mds1", "oss2", "oss1"]
    assert (
        hosts(end="-1h")
        == hosts(target="fs-OST0001")
        == hosts(kind="failing-over")
        == hosts(text="failing")
        == ["oss1"]
    )
    assert hosts(host="oss*", start="-1h") == hosts(text="%_") == ["oss2"]
    assert (hosts(host="oss_"), hosts(kind="unknown")) == ([], ["mds1", "mds1"])
    cursor = get("/api/v1/logs", limit=2).json()["next"]
    store(("new", "line"))
    assert hosts(cursor=cursor) == ["oss2", "oss1"]
    assert {get("/api/v1/logs", **bad).status_code for bad in ({"start": "soon"}, {"cursor": "x"}, {"limit": 0})} == {
        400
    }


def test_the_tail_skips_and_repeats_nothing_even_of_lines_that_are_stored_late(get):
    reply = get("/api/v1/logs/tail", limit=2).json()
    assert [line["message"] for line in reply["items"]] == ["run 1", "run 2"]
    store(*[("a", str(number)) for number in range(3)])
    store(("a", "3"), ago=600)
    messages = []
    for _ in range(4):
        reply = get("/api/v1/logs/tail", limit=2, cursor=reply["next"]).json()
        messages += [line["message"] for line in reply["items"]]
    assert messages == list("0123")


def test_incidents_templates_kinds_and_intake(get):
    (incident,) = get("/api/v1/incidents", status="open").json()["items"]
    assert (incident["suspect"], incident["timeline"][0]["kind"]) == ("oss2", "lbug")
    assert [each["suspect"] for each in get("/api/v1/incidents", search="fs-OST0001").json()["items"]] == ["oss1"]
    assert [(each["text"], each["count"]) for each in get("/api/v1/logs/templates").json()["items"]] == [("run <*>", 2)]
    assert "lbug" in {kind["name"] for kind in get("/api/v1/logs/kinds").json()["items"]}
    assert get("/api/v1/logs/intake").json() == {"lines": 3, "unparsed": 1, "refused": 0, "unreadable": {}}
    for path in (f"/incidents/{incident['id']}", "/logs", "/logs/tail"):
        text = get(path).content.decode()
        assert "&lt;script&gt;alert(1)" in text and HOSTILE not in text
    assert "run &lt;*&gt;" in get("/logs/kinds").content.decode()
    assert "expected a time such as" in get("/logs", start="soon").content.decode()
