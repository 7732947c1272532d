"""`du`, importing and purge lists, on a real tree that GNU find lists."""

import io
import json
import os
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from collectors.listings import ListingOptions, ListingReader
from collectors.records import CollectionError
from spiderops.capacity import _purge_plans, _tree
from spiderops.capacity._listings import Refusal, import_listing
from spiderops.capacity.models import Listing
from spiderops.site import Site
from tests.support.database import now
from tests.support.processes import CHECKOUT, spiderops

FORMAT = "%y %s %b %U %G %A@ %T@ %C@ %p\\0"
ODD = b"odd \xff\n<b>%41"
DAY = 86400


def output(*command):
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "tree"
    for folder in ("a/deep/er", "ab", "empty", os.fsdecode(ODD)):
        (root / folder).mkdir(parents=True)
    for name, size in {"top": 1, "a/x": 20, "a/deep/er/y": 5000, "ab/z": 300, os.fsdecode(ODD + b"/\t'"): 7}.items():
        (root / name).write_bytes(b"x" * size)
    os.truncate(root / "a/x", 2**31)
    os.link(root / "ab/z", root / "ab/z2")
    (root / "link").symlink_to("a")
    (tmp_path / "listing").write_bytes(output("find", root, "-printf", FORMAT))
    return root


def gnu_du(path, *options):
    """Of the regular files alone: versions differ on whether a directory has an apparent size."""
    names = output("find", path, "-type", "f", "-print0")
    totals = subprocess.run(["du", "-c0B1", *options, "--files0-from=-"], input=names, capture_output=True).stdout
    return int(totals.split(b"\0")[-2].split()[0])


def du(*arguments, **options):
    result = spiderops("du", *arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def load(data, filesystem="fs", site=None, age=0, **options):
    reader = ListingReader(io.BufferedReader(io.BytesIO(data)), "listing", ListingOptions())
    return import_listing(reader, filesystem, now() - timedelta(seconds=age), site or Site(), **options)


def record(path, days=(20, 20, 20), user=7, size=1024, blocks=2):
    times = b" ".join(b"%d" % (time.time() - each * DAY) for each in days)
    return b"f %d %d %d 1 %s %s\0" % (size, blocks, user, times, path)


def test_the_totals_are_gnu_dus(tree, tmp_path):
    found = du(f"{tree}/", "--listing", tmp_path / "listing")
    assert (found["files"], [each["name"] for each in found["children"]]) == (
        6,
        ["a", "ab", "odd \\xff\n<b>%41", "empty"],
    )
    for each, path in ((found, tree), (found["children"][0], tree / "a"), (found["children"][1], tree / "ab")):
        assert (each["bytes"], each["allocated_bytes"]) == (gnu_du(path, "-l", "--apparent-size"), gnu_du(path, "-l"))
    (tmp_path / "linked").write_bytes(output("find", tree, "-printf", "%y %s %i %n %p\\0"))
    once = du(tree, "--listing", tmp_path / "linked", "--columns", "type,size,inode,links,path")
    assert once["bytes"] == gnu_du(tree, "--apparent-size") == found["bytes"] - 300


def test_offline_it_loads_no_django_and_explains_mistakes(tree, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "spiderops", "du", tree, "--listing", "-", "--progress"]
    with (tmp_path / "listing").open("rb") as listing:
        result = subprocess.run(command, stdin=listing, capture_output=True, text=True, cwd=CHECKOUT)
    assert ("django" in result.stderr, "celery" in result.stderr, "] 100%" in result.stderr) == (False, False, True)
    assert "odd \\xff\\n<b>" in result.stdout
    assert du(tree / "top", "--listing", tmp_path / "listing")["bytes"] == 1
    missing = spiderops("du", "/elsewhere", "--listing", tmp_path / "listing")
    assert (missing.returncode, f"which lists {tree}" in missing.stderr) == (2, True)
    assert spiderops("du", "/", "--listing", tmp_path / "none").returncode == 2


def test_a_relative_listing_adds_up_in_the_dot():
    reader = ListingReader(io.BufferedReader(io.BytesIO(record(b"./a/b") + record(b"./c"))), "", ListingOptions())
    found = _tree.measure(reader, [b"."])
    assert (found["files"], [(each["path"], each["files"]) for each in found["children"]]) == (2, [("a", 1)])


def test_the_database_answers_as_the_file_does(tree, tmp_path, client, db):
    state, env = ("--state-dir", tmp_path / "state"), {"DATABASE_URL": db}
    assert "6 files" in spiderops("import-listing", "fs", tmp_path / "listing", *state, env=env).stdout
    stored = du(tree, *state, env=env)
    assert stored == client.get("/api/v1/capacity/du", {"path": tree}).json()
    assert stored | {"listings": None} == du(tree, "--listing", tmp_path / "listing") | {"listings": None}
    odd = stored["children"][2]["quoted_path"]
    assert client.get(f"/api/v1/capacity/du?path={odd}").json()["bytes"] == 7
    page = client.get("/capacity/du").text
    assert (f"?path={odd}" in page, "<b>" in page) == (True, False)
    assert client.get(f"/capacity/du?path={odd}").status_code == 200
    assert client.get("/api/v1/capacity/du", {"path": tree, "limit": 1}).json()["has_more_children"]


def test_parts_file_systems_and_huge_sizes_add_up(client, monkeypatch):
    monkeypatch.setattr(_tree, "_MAX_HELD_DIRECTORIES", 0)
    load(b"".join(record(b"/l/one/d%d/f%d" % (n % 2, n), size=10**18 - 1) for n in range(20)), "one")
    load(record(b"/l/two/f", days=(-(10**9), 1, 1)), "two")
    found = client.get("/api/v1/capacity/du?path=/l").json()
    assert [(each["name"], each["bytes"]) for each in found["children"]] == [("one", 20 * 10**18 - 20), ("two", 1024)]
    assert (found["files"], len(found["listings"])) == (21, 2)


def test_a_failed_import_leaves_the_previous_listing(client):
    good = b"".join(record(b"/fs/f%d" % n) for n in range(4))
    load(good)
    failures = {
        "middle of a record": good[:-1],
        "unreadable": good + b"junk\0" * 6,
        "scan may have stopped": record(b"/fs/f"),
        "relative": good.replace(b" /fs", b" fs"),
        "not a known listing": b"junk",
    }
    for message, data in failures.items():
        with pytest.raises((Refusal, CollectionError), match=message):
            load(data)
        assert client.get("/api/v1/capacity/du?path=/fs").json()["files"] == 4
    with pytest.raises(Refusal, match="overlaps"):
        load(good, "other")
    load(record(b"/fs/f"), force=True)
    assert client.get("/api/v1/capacity/du?path=/fs").json()["files"] == 1


def test_a_purge_takes_only_idle_files_by_the_policy_of_the_day(client, db, tmp_path):
    spared = [record(b"/fs/used%d" % n, days=[13 if n == m else 99 for m in range(3)]) for n in range(3)]
    # Idle for 14 days by now, but it may have been read since it was listed.
    spared.append(record(b"/fs/unseen", days=(14.5, 14.5, 14.5)))
    exempt = [record(b"/fs/p/keep/a"), record(b"/fs//run[1]/a"), record(b"/fs/roots", user=0)]
    load(b"".join([*spared, *exempt, record(b"/fs/p/keeper"), record(b"/fs/" + ODD, user=8, size=2**40)]), age=DAY)
    assert client.get("/api/v1/capacity/purge/fs").json()["files"] == 5
    config, listed = tmp_path / "site.toml", tmp_path / "list"
    config.write_text('[capacity]\npurge_exempt_paths = ["/fs/*/keep/", "/fs/run[1]"]\npurge_exempt_users = [0, "ua1"]')
    options = ("--config", config, "--output", listed, "--json", "--state-dir", tmp_path / "state")
    result = spiderops("purge-plan", "fs", *options, env={"DATABASE_URL": db})
    plan = json.loads(result.stdout)
    assert plan["owners"] == [{"owner": owner, "bytes": 1024, "files": 1} for owner in "78"]
    assert (plan["exempt_files"], "exemption ua1 spares no file" in result.stderr) == (3, True)
    notice, *candidates, end = listed.read_bytes().split(b"\0")
    assert (b"Check each file again" in notice, end, listed.stat().st_mode & 0o777) == (True, b"", 0o600)
    times, paths = zip(*(each.split(b" ", 1) for each in candidates), strict=True)
    assert (paths, int(times[0])) == ((b"/fs/p/keeper", b"/fs/" + ODD), pytest.approx(time.time() - 20 * DAY, abs=900))

    forgetful = spiderops("purge-plan", "fs", *options[2:], env={"DATABASE_URL": db})
    assert (forgetful.returncode, "has exemptions" in forgetful.stderr) == (2, True)

    # This process has no site file, so to it the stored plan is of another policy.
    assert client.get("/api/v1/capacity/purge/fs").status_code == 409
    _purge_plans.replan_all(Site())
    assert "Download the list" in client.get("/capacity/purge").text
    download = client.get("/api/v1/capacity/purge/fs/list?paths_only=true")
    assert b"".join(download.streaming_content).endswith(b"\0/fs/p/keeper\0/fs/" + ODD + b"\0")
    User.objects.update(is_staff=False)
    assert client.get("/api/v1/capacity/purge/fs/list").status_code == 403


def test_a_listing_that_cannot_vouch_for_a_file_does_not_offer_it(client):
    load(record(b"/fs/a"), age=3 * DAY)
    load(b"-rw-r--r-- ua1 staff 1.000 KiB Jan  1 2020 01:01 /walked/a\n", "walked")
    for name, message in (("fs", "too stale"), ("walked", "lacks")):
        for route in (name, f"{name}/list"):
            reply = client.get(f"/api/v1/capacity/purge/{route}")
            assert (reply.status_code, message in reply.json()["error"]) == (409, True)
    assert "too stale" in client.get("/capacity/purge").text
    load((record(b"/fs/precious\nold") + record(b"/fs/b")).replace(b"\0", b"\n"))
    assert (
        b"".join(_purge_plans.purge_list(Listing.objects.get(filesystem="fs"), Site(), now(), paths_only=True))
        == b"/fs/b\0"
    )
