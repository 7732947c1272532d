"""A job id, a log line and a disk's name that try to be markup, a formula, a header or a command."""

import csv
import io
import re
import subprocess
import time
from datetime import timedelta
from itertools import compress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.urls import resolve

from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.alerts.evaluation import evaluate
from spiderops.events.incidents import correlate_pending
from spiderops.events.store import Lines, LineStore
from spiderops.inventory.models import Component
from spiderops.polling.commit import commit
from spiderops.reports.weekly import make_report
from spiderops.times import from_epoch, iso
from tests.support.database import POLLER, batch, disk, host, now, ost, poll
from tests.support.operating import command, use_test_database_in_commands, web_server
from tests.support.receivers import Smtp, deliver
from tests.support.walking import is_page, walk
from tests.support.watching import site_with

# Without a space, so that it passes for one word. In a tag, a slash parts attributes as well as a space does.
_TRICKS = "\"owned=1'owned=1><a/owned><img/owned>|x=1\x1b[2J"
JOB, LINE = (f"={name}{_TRICKS}" for name in ("job", "line"))
DISK = f"=disk{_TRICKS}<a href='/owned'>\nBcc: owned@example.org"


@pytest.fixture
def site(client):
    """All three are stored as a poll or the receiver would have it, and have raised their alerts."""
    start, site = time.time() - 400, site_with(receivers=[{"name": "mail", "type": "email", "to": ["me@example.org"]}])
    for step in (1, 2):
        then = time.time() - 60 * (2 - step) - 1
        poll("oss1", then, host(health="healthy"), ost(write_bytes=step * 10**9, used_bytes=5, available_bytes=5))
        counters = "\n".join(f"{way}_bytes:{{samples:1,unit:bytes,sum:{step * 10**9}}}" for way in ("read", "write"))
        reply = f"obdfilter.fs-OST0000.job_stats=\njob_stats:\n- job_id: {JOB}\n{counters}\n"
        jobs = batch("oss1", then, collector="lustre-jobs")
        jobs.take(SERVER_SOURCES["lustre-jobs"].parse(CommandResult(reply, "", 0)))
        commit([jobs], poller=POLLER)
        poll("ef1", then, disk(DISK, model=DISK, status="failed", read_ops=step), collector="eseries-disks")
    messages = (f"LustreError: 7:0:(a.c:1:f()) LBUG {LINE}", LINE)
    lines = [("oss1", f"{iso(from_epoch(start))} oss1 kernel: {each}") for each in messages]
    LineStore(site).store(Lines(received_at=start, lines=[*lines, ("oss1", f"<3>1 - {LINE} {LINE} - - - LBUG")]))
    correlate_pending(site, now())
    for seconds in (0, 120):
        evaluate(site, now() + timedelta(seconds=seconds))
    make_report(site, now())
    return site


def kinds_in(text):
    return {name for name in ("job", "line", "disk") if f"={name}" in text.lower()}


def scripts_of(text):
    return set(re.findall(r'<script[^>]* src="([^"]+)', text))


def test_in_every_page_table_and_check(site, client, request):
    replies = walk(client, [JOB, LINE])
    assert {address: each.status_code for address, each in replies.items() if each.status_code == 500} == {}
    tables = [client.get(f"{address}?format=csv") for address in replies if address.startswith("/api/")]
    tables = [each for each in (*tables, *replies.values()) if each.get("Content-Type", "").startswith("text/csv")]
    cells = [cell for each in tables for row in csv.reader(io.StringIO(each.text, newline="")) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "@"))] == []
    assert kinds_in("".join(cells)) == {"job", "line", "disk"}

    checks = [
        each.text for at, each in replies.items() if at.startswith("/nagios/") and "plain" in each["Content-Type"]
    ]
    for first, *details in (each.splitlines() for each in checks):
        assert first.count("|") <= 1 and "x=1" not in first.partition("|")[2] and "|" not in "".join(details)
        assert all(each.isprintable() and not each.startswith("Bcc") for each in (first, *details))
    assert "disk" in kinds_in("".join(checks))

    pages = {address: each.text for address, each in replies.items() if is_page(each)}
    drawn = [f"/components/{each.id}" for each in Component.objects.filter(kind__in=("ost", "disk"))]
    client.force_login(User.objects.get())
    # Only now, since Django refuses queries beside Playwright's event loop.
    page = request.getfixturevalue("page")
    parse = "texts => texts.map(t => !!new DOMParser().parseFromString(t, 'text/html').querySelector('[owned]'))"
    assert list(compress(pages, page.evaluate(parse, list(pages.values())))) == []

    # Of each route whose pages have scripts of their own, the page with the most hostile text is also run.
    scripted = [address for address, text in pages.items() if scripts_of(text) - scripts_of(pages["/problems"])]
    scripted.sort(key=lambda address: pages[address].count("owned"))
    chosen = {resolve(urlsplit(address).path).route: address for address in scripted}
    shown = ""
    with web_server() as url:
        cookie = client.cookies["spiderops_session"]
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": url}])
        for address in dict.fromkeys([*chosen.values(), *drawn, "/logs"]):
            page.goto(url + address, wait_until="networkidle")
            assert page.locator("[owned], a[*|href='/owned']").count() == 0, address
            shown += page.locator("body").text_content()
    assert kinds_in(shown) == {"job", "line", "disk"}


def test_in_mail_and_on_the_terminal(site, tmp_path, capsys, monkeypatch):
    with Smtp(tmp_path) as smtp:
        deliver(site_with(site, receivers=[smtp.receiver()], mail=smtp.mail))
    assert {"line", "disk"} <= kinds_in("".join(mail.get_content() for mail in smtp.messages))
    for mail, recipients in zip(smtp.messages, smtp.recipients, strict=True):
        assert (mail.get_content_type(), mail["Bcc"], recipients) == ("text/plain", None, ["oncall@example.org"])
        assert mail["Subject"].isprintable() and "\x1b" not in mail.get_content()

    use_test_database_in_commands(monkeypatch)
    files = {
        "jobs": f"obdfilter.fs-OST0000.job_stats=\njob_stats:\n- job_id: {JOB}\n"
        "  write_bytes: { samples: 1, unit: bytes, min: 1, max: 1, sum: 1 }\n",
        "log": f"Jan 31 14:00:00 oss1 kernel: LustreError: LBUG {LINE}\n",
        "survey": f"target,mib_s\n=disk{_TRICKS},5\nother,9\nbad,{LINE}\n",
        "trace": "time,group,disk,latency_ms\n" + f"1769868000,g,=disk{_TRICKS},5\n",
        "listing": f"f 1 1 1 1 1 1 1 /fs/{LINE.replace('/', '')}/file\0",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for arguments in (
        ["alerts"],
        ["parse", tmp_path / "jobs"],
        ["correlate", "--evidence", tmp_path / "log"],
        ["survey", tmp_path / "survey"],
        ["slowdisks", tmp_path / "trace"],
        ["du", "/fs", "--listing", tmp_path / "listing"],
    ):
        status, *streams = command(capsys, *arguments)
        assert (status, "owned" in streams[0], "\x1b" in "".join(streams)) == (0, True, False), arguments


def test_in_the_commands_that_run_on_a_server(tmp_path):
    """SpiderOps sends only fixed text. But a command handles the names that it finds, and all are hostile here."""
    marker, names = tmp_path / "ran", ["$(owned)", "`owned`", ";owned;", "';owned;'", '";owned;"', "|owned", ">ran"]
    hostile = "".join(f"- job_id: {name}\n{name}\n" for name in names)
    (tmp_path / "names").write_text(f"obdfilter.fs-OST0000.job_stats=\njob_stats:\n{hostile}")
    for name in names:
        (tmp_path / f"block/sd{name}/device").mkdir(parents=True)
        (tmp_path / f"block/sd{name}/device/wwid").write_text(name)
    programs = {Path(program).name for source in SERVER_SOURCES.values() for program, _ in source.programs} - {"awk"}
    scripts = dict.fromkeys([*programs, "lctl", "sudo"], 'echo "$@" >>asked; cat names') | {"owned": "touch ran"}
    for program, script in scripts.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)

    def run(line):
        environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        line = line.replace("/sys/block", f"{tmp_path}/block")
        return subprocess.run(["dash", "-c", line], env=environment, cwd=tmp_path, input=b"", capture_output=True)

    replies = {name: run(source.command_line(sudo=True)).stdout for name, source in SERVER_SOURCES.items()}
    assert not marker.exists()
    assert all(f"/dev/sd{name}" in (tmp_path / "asked").read_text() for name in names)
    assert b"job_id: $(owned)" in replies["lustre-jobs"]
    run('for name in block/*; do (eval "echo $name"); done')
    assert marker.exists()
