import gzip
import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from pytest import approx

from collectors.records import Record
from spiderops.inventory.models import Link
from spiderops.metrics.rollups import roll_up
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._model import Model
from spiderops.simulator._surveys import write_surveys
from spiderops.site import Site
from spiderops.surveys.models import Measurement, Round
from spiderops.times import iso
from tests.support.database import component, disk, now, ost, poll
from tests.support.processes import spiderops

API = "/api/v1/surveys"


def send(client, text, **options):
    return client.post(API, text, content_type="text/csv", query_params=options)


def upload(client, text, **options):
    answer = send(client, text, **options)
    assert answer.status_code == 200, answer.text
    return answer.json()["files"][0]["rounds"][0]["id"]


def table(**rates):
    return "target,test,mib_s\n" + "".join(f"{name},write,{rate}\n" for name, rate in rates.items())


def units(client, round_id, **filters):
    return {unit["name"]: unit for unit in client.get(f"{API}/{round_id}", filters).json()["units"]}


def history(client, **options):
    return client.get(f"{API}/history", {"test": "write"} | options).json()


def browser(*, is_staff):
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create(username=f"user{is_staff}", is_staff=is_staff))
    return client


def test_each_upload_is_a_round_unless_it_names_one_and_nothing_is_stored_twice(client):
    first = upload(client, table(a=100, b=80), round="one")
    assert upload(client, table(c=99, d=0), round="one") == first
    assert send(client, table(a=100, b=80)).json()["files"][0]["already_loaded"]
    upload(client, table(a=100, b=94))
    upload(client, table(a=100, b=98))
    assert {name: unit["bin"] for name, unit in units(client, first).items()} == {"a": "ok", "b": "slow", "c": "ok"}
    assert list(units(client, first, bin="slow")) == ["b"]
    assert [each["name"] for each in client.get(f"{API}/{first}").json()["failed"]] == ["d"]
    assert [row["spread"]["worst_shortfall"] for row in history(client)["rounds"]] == [0.2, 0.06, 0.02]
    counts = [(each["files"], each["results"], each["failed"]) for each in client.get(API).json()["items"]]
    assert counts == [(1, 2, 0), (1, 2, 0), (2, 4, 1)]


def test_regression_variability_and_the_choice_of_baseline(client):
    upload(client, table(a=100, b=100, c=125), time="2024-01-01")
    second = upload(client, table(a=92.5, b=92.5), time="2024-06-01")
    upload(client, table(a=90, b=60, new=90), time="2025-01-01")
    answer = history(client)
    changes = [row["against_baseline"] for row in answer["rounds"]]
    assert changes[0] is None
    assert [(each["change"], each["regressed"]) for each in changes[1:]] == [(approx(-0.075), False), (-0.25, True)]
    spread = answer["rounds"][2]["spread"]
    assert (spread["cv"], spread["imbalance"]) == (approx(200**0.5 / 80), 1.5)
    worst = answer["targets"][0]
    assert (worst["name"], worst["leb"], worst["peb"], worst["change"]) == ("b", approx(2 / 3), 0.48, -0.4)
    assert units(client, second)["a"]["peb"] == 0.74
    assert history(client, baseline=second)["baseline"]["id"] == second
    assert len(history(client, start="2024-03-01", end="2024-12-01")["rounds"]) == 1
    client.patch(f"{API}/{second}", {"is_baseline": True}, content_type="application/json")
    assert history(client)["rounds"][2]["against_baseline"]["regressed_units"] == 1
    assert client.delete(f"{API}/{second}").status_code == 204
    assert len(history(client)["rounds"]) == 2


def test_a_dated_table_falls_into_rounds_and_gives_low_spells(client):
    rates = [100] * 20
    rates[3:6], rates[19] = (50, 10, 60), 70
    rows = "".join(f"a,write,{rate},2025-03-{day:02}\n" for day, rate in enumerate(rates, 1))
    upload(client, "target,test,mib_s,time\n" + rows)
    answer = history(client)
    assert len(answer["rounds"]) == 20
    found = [
        (low["quantile"], low["spells"], low["ongoing"], low["longest"]["seconds"]) for low in answer["low_spells"]
    ]
    assert found == [(0.05, 1, 0, 86400), (0.1, 1, 0, 2 * 86400), (0.2, 2, 1, 3 * 86400)]


def test_layer_loss_takes_each_layers_best_setting_and_latest_round(client):
    def losses(**options):
        items = client.get(f"{API}/layers", options).json()["items"]
        return [(each["lower"], each["upper"], round(each["loss"], 3), each["basis"]) for each in items]

    head = "target,layer,test,mib_s\n"
    upload(client, head + "a,block,write few,400\na,block,write many,1000\nb,block,write many,5000\n", time="-3w")
    second = upload(client, head + "a,obdfilter,write,900\na,client,write,720\n", time="-2w")
    upload(client, "ost 4 sz 1024K rsz 1024K obj 4 thr 4 write 2400.00 SHORT\n", time="-1w")
    assert losses(round=second) == [
        ("block", "obdfilter", 0.1, "same targets"),
        ("obdfilter", "client", 0.2, "same targets"),
        ("block", "client", 0.28, "same targets"),
    ]
    assert losses()[0] == ("block", "obdfilter", 0.8, "per target")


@pytest.mark.parametrize(
    ("hours_ago", "window", "named"),
    [(0.5, "around the run", ["SA3"]), (30, "week before", ["SA3"]), (24 * 9, None, [])],
)
def test_the_topology_gives_the_ssu_and_the_disk_that_stands_out(client, hours_ago, window, named):
    start = now() - timedelta(hours=hours_ago)
    for step in (0, 1):
        seconds = {n: step * (15 if n == 3 else 10 + n / 100) for n in range(6)}
        members = [disk(f"A{n}", n, write_ops=step * 2000, write_seconds=each) for n, each in seconds.items()]
        volume = Record("volume", "eseries-inventory", {"wwn": "600V", "name": "vol0", "raid_group": "600G"})
        poll("array1", start.timestamp() + 60 * step, *members, volume, collector="eseries")
    poll("oss1", start.timestamp(), ost(0))
    Link.objects.create(
        child=component("fs-OST0000"), relation="stored_on", parent=component("array1/vol0"), since=start
    )
    roll_up()
    found = units(client, upload(client, "target,test,mib_s\n/dev/mapper/fs_ost0000,write,70\nother,write,100\n"))
    slow = found["/dev/mapper/fs_ost0000"]
    assert (slow["ssu"], slow["bin"], slow["component_id"]) == ("array1", "slow", component("fs-OST0000").id)
    assert (slow["suspects"]["window"], [each["name"] for each in slow["suspects"]["disks"]]) == (window, named)
    assert (found["other"]["ssu"], found["other"]["suspects"]) == (None, None)


def test_files_of_one_name_are_different_drives_and_a_bad_file_costs_no_other(client):
    def fio(rate):
        job = {"jobname": "j\0\ud800", "job options": {"filename": "/dev/sdb"}, "read": {"bw": rate}}
        return SimpleUploadedFile("out.json", gzip.compress(json.dumps({"jobs": [job]}).encode()))

    answer = client.post(API, {"files": [fio(1024), SimpleUploadedFile("x.gz", b"\x1f\x8bno"), fio(512)]}).json()
    assert answer["warnings"][0].startswith("x.gz: ")
    assert sorted(each["bin"] for each in units(client, answer["files"][0]["rounds"][0]["id"]).values()) == [
        "ok",
        "slow",
    ]


def test_refusals_say_why_and_store_nothing(client):
    many = [SimpleUploadedFile(f"{n}.csv", b"x") for n in range(101)]
    for answer, status, message in (
        (send(client, ""), 400, "no file"),
        (send(client, "target,speed\na,1\n", file="a.csv"), 400, "a.csv: is not the output"),
        (send(client, table(a=1), time="soon"), 400, "time: expected"),
        (send(client, table(a=1), name_by="luck"), 400, "name_by: expected"),
        (send(client, "x" * (16 * 2**20 + 1)), 413, "16 MiB"),
        (send(client, gzip.compress(bytes(17 * 2**20))), 413, "unpacked"),
        (client.post(API, {"files": many}), 413, "100 files"),
        (client.get(f"{API}/history", {"test": "none"}), 404, "lists the tests"),
        (client.get(f"{API}/{10**30}"), 404, "not found"),
    ):
        assert (answer.status_code, message in answer.json()["error"]) == (status, True), answer.text
    assert not Round.objects.exists()


def test_only_an_admin_may_write(client):
    number, reader = upload(client, table(a=1)), browser(is_staff=False)
    answers = [
        send(reader, table(b=1)),
        reader.patch(f"{API}/{number}", {"is_baseline": True}, content_type="application/json"),
        reader.delete(f"{API}/{number}"),
        reader.post("/benchmarks", {"files": SimpleUploadedFile("a.csv", table(b=1).encode())}),
        reader.post(f"/benchmarks/{number}", {"action": "delete"}),
    ]
    assert {each.status_code for each in answers} == {403}
    assert list(Measurement.objects.values_list("name", "run__round__is_baseline")) == [("a", False)]
    assert "Upload results" not in reader.get("/benchmarks").text


def test_the_form_leads_to_the_bins_and_names_stay_text(db):
    admin = browser(is_staff=True)
    assert "No results yet" in admin.get("/benchmarks").text
    file = SimpleUploadedFile("a.csv", b"target,test,mib_s\n<b>a,<b>t,80\nb,<b>t,100\nc,dead,0\n")
    shown = admin.post("/benchmarks", {"files": file, "round": "<b>r"}, follow=True)
    for text in (shown.text, admin.get("/benchmarks").text):
        assert "&lt;b&gt;a" in text and "<b>" not in text
    assert "1 slow" in shown.text
    assert "Every run of this test failed" in admin.get("/benchmarks", {"test": "dead"}).text
    address = shown.redirect_chain[0][0]
    assert "Stop using as baseline" in admin.post(address, {"action": "mark"}, follow=True).text
    assert "No results yet" in admin.post(address, {"action": "delete"}, follow=True).text


def test_ingest_reads_times_in_the_sites_zone_and_loads_a_file_once(db, tmp_path):
    (tmp_path / "site.toml").write_text('timezone = "America/New_York"\n')
    (tmp_path / "a.csv").write_text("target,mib_s,time\na,100,2025-01-10 07:00\nb,96,2025-01-10 07:00\n")
    environment = {"DATABASE_URL": db, "SPIDEROPS_CONFIG": str(tmp_path / "site.toml")}
    command = ("ingest", tmp_path / "a.csv", "--state-dir", tmp_path / "state")
    outputs = [spiderops(*command, env=environment).stdout.partition(": ")[2] for _ in range(2)]
    assert outputs == ["2 CSV results, 0 failed, in round 2025-01-10 12:00\n", "already loaded\n"]
    assert iso(Round.objects.get().time) == "2025-01-10T12:00:00Z"


def test_the_sites_limits_decide_the_stored_bins(client, monkeypatch):

    number = upload(client, table(a=100, b=96))
    site = Site.model_validate({"slow_disks": {"acceptance_limit": 0.01, "production_limit": 0.04}})
    monkeypatch.setattr("spiderops.surveys._reports.current_site", lambda: site)
    assert units(client, number)["b"]["bin"] == "watch"


def test_real_output_is_ingested(client, db, tmp_path, captures):
    result = spiderops("ingest", captures / "benchmarks", "--state-dir", tmp_path, env={"DATABASE_URL": db})
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 18)
    daily = history(client, test="IOR write MPIIO file-per-process tasks=128 xfer=4M block=1G")
    assert [row["round"]["time"][:10] for row in daily["rounds"]] == ["2016-05-12", "2016-05-12", "2016-05-16"]


def test_the_demos_rounds_tighten_and_end_with_the_models_slow_disks(client):
    model = Model(LAYOUTS["small"])
    write_surveys(model)
    count = Measurement.objects.count()
    write_surveys(model)
    assert Measurement.objects.count() == count
    rounds = history(client, test="ost-survey write")["rounds"]
    spreads = [row["spread"]["cv"] for row in rounds[:4]]
    assert spreads == sorted(spreads, reverse=True)
    assert [row["round"]["name"] for row in rounds if (row["against_baseline"] or {}).get("regressed")] == [
        "After the Lustre upgrade"
    ]
    slow = units(client, rounds[-1]["round"]["id"], test="ost-survey write", bin="slow")
    assert set(slow) == {model.layout.targets[each // 10] for each in model.slow_disks}
    assert client.get(f"{API}/layers").json()["count"] == 6
    assert API in client.get("/api/v1/openapi.json").json()["paths"]
