import csv
import email
import email.policy
import io
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller
from pypdf import PdfReader

from spiderops.cli._product import free_port
from spiderops.inventory.models import Component
from spiderops.reports.failures import record_failures
from spiderops.reports.models import Report
from spiderops.reports.weekly import keep_schedule, latest_due_time
from spiderops.site import Site
from tests.support.arrays import Array
from tests.support.database import now
from tests.support.processes import spiderops

HOSTILE = "=<b>&cmd"


@pytest.fixture
def array(db):
    array = Array()
    array.disks["C0"] = {"status": "failed", "model": HOSTILE}
    array.work(A1=1.5, A2=1.2)
    return array


def test_the_three_forms_tell_the_same_list_and_hostile_text_stays_text(array, client):
    made = client.post("/api/v1/reports").json()
    html, pdf, table = (client.get(f"/api/v1/reports/{made['id']}?format={form}") for form in ("html", "pdf", "csv"))
    rows = list(csv.DictReader(io.StringIO(table.text)))
    assert [(row["serial"], row["batch"], row["enclosure"], row["slot"], row["raid_group"]) for row in rows] == [
        *(("SC0", "0", "ef1/tray1", "13", "ef1/C"), ("SA1", "2", "ef1/tray1", "2", "ef1/A")),
        ("SA2", "3", "ef1/tray1", "3", "ef1/A"),
    ]
    # The first gains only up to the second's pace.
    assert [float(row["regain"]) for row in rows[1:]] == [0.25, 0.2]
    assert rows[0]["model"] == f"'{HOSTILE}"
    printed = "".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf.content)).pages)
    for text in (html.text, printed):
        places = [text.index(f"spiderops recheck {serial}") for serial in ("SC0", "SA1", "SA2")]
        assert places == sorted(places)
        assert "15.00 ms against 10.00 ms" in " ".join(text.split())
    assert (HOSTILE in printed, HOSTILE in html.text, html.text.count("<polyline")) == (True, False, 2)
    assert sum(each["count"] for each in made["content"]["histogram"]) == 18
    assert made["content"]["trend"][-1]["slow"] == 2


def test_an_empty_site_has_a_report_too(db, tmp_path):
    result = spiderops("report", "--output", tmp_path / "a.pdf", "--state-dir", tmp_path, env={"DATABASE_URL": db})
    assert result.stdout == "report 1: 0 disks to replace\n"
    assert "0 failed or failing" in PdfReader(tmp_path / "a.pdf").pages[0].extract_text()


def test_the_schedule_makes_one_report_and_mails_it_once_the_server_answers(array):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    inbox, port = Inbox(), free_port()
    site = Site.model_validate({"reports": {"to": ["disks@example.org"]}, "mail": {"host": "127.0.0.1", "port": port}})
    keep_schedule(site, now())
    assert not Report.objects.exists()
    Component.objects.update(first_seen=now() - timedelta(days=8))
    keep_schedule(site, now())
    assert "cannot send mail" in Report.objects.get().mail_error
    server = Controller(inbox, "127.0.0.1", port)
    server.start()
    try:
        for _ in range(2):
            keep_schedule(site, now())
    finally:
        server.stop()
    (message,) = inbox
    assert [part.get_content_type() for part in message.iter_attachments()] == ["application/pdf", "text/csv"]
    assert "spiderops recheck SA1" in message.get_body(["html"]).get_content()
    assert (Report.objects.get().mail_error, message["To"]) == ("", "disks@example.org")


@pytest.mark.parametrize(("moment", "due"), [("03-09T10:59", "03-02T12:00"), ("03-09T11:00", "03-09T11:00")])
def test_the_schedule_follows_the_sites_clock_through_daylight_saving(moment, due):
    moment, due = (datetime.fromisoformat(f"2026-{each}").replace(tzinfo=UTC) for each in (moment, due))
    assert latest_due_time(Site(timezone="America/New_York"), moment) == due


def test_failures_by_month_and_the_annual_rate_by_model(array, client):
    array.disks["C0"] = array.disks["B0"] = {"status": "failed"}
    array.report()
    for _ in range(2):
        record_failures(now())
    array.swap("A1", "A9")
    Component.objects.exclude(name="SA9").update(first_seen=now() - timedelta(days=365.25 / 2))
    month = f"{now():%Y-%m}"
    counts = [
        (each["month"], each["type"], each["count"]) for each in client.get("/api/v1/failures/by-month").json()["items"]
    ]
    assert counts == [(month, "slow_disk", 1), (month, "disk", 2)]
    (model,) = client.get("/api/v1/failures/by-model").json()["items"]
    assert (model["disks"], model["failures"], model["replaced_as_slow"]) == (19, 2, 1)
    assert model["annual_failure_rate"] == pytest.approx(2 / 9, rel=1e-4)
    assert "22.2%" in client.get("/failures").text
