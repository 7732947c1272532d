import pytest

from spiderops.events.models import Incident
from spiderops.inventory.models import Component, Reading, Source
from tests.support import samples
from tests.support.database import column, component, now, ost, poll
from tests.support.processes import spiderops

T = int(now().timestamp()) - 7200


@pytest.fixture
def run(db, tmp_path):
    return lambda *arguments: spiderops(*arguments, "--state-dir", tmp_path / "state", env={"DATABASE_URL": db})


@pytest.fixture
def ingest(run, tmp_path):
    def ingest(name, text, *options):
        (tmp_path / name).write_text(text)
        result = run("ingest", tmp_path / name, *options)
        assert result.returncode == 0, result.stderr
        return result

    return ingest


@pytest.mark.parametrize("host", [["--host", "oss1"], []], ids=["named", "recognised by its counters"])
def test_a_second_capture_gives_rates(ingest, host):
    ingest("monday.txt", samples.oss(100, 2**20), "--time", T, *host)
    ingest("tuesday.txt", samples.oss(160, 7 * 2**20), "--time", T + 60, *host)
    assert (column("samples_ost_1h", "write_bytes"), column("samples_ost_1h", "seconds")) == ([6 * 2**20], [60])
    assert Component.objects.filter(kind="host").count() == 1


def test_another_server_with_the_same_target_names_stays_another_server(ingest):
    ingest("sick.txt", samples.oss(health="NOT HEALTHY"))
    ingest("well.txt", samples.oss())
    health = Reading.objects.filter(component__kind="host").values_list("component__name", "values__health")
    assert dict(health) == {"sick": "NOT HEALTHY", "well": "healthy"}


def test_the_same_capture_twice_is_stored_once_and_an_older_one_changes_no_state(ingest):
    outputs = [ingest("a", samples.oss(), "--time", T, "--host", "oss1").stdout for _ in range(2)]
    assert outputs == ["oss1 (lustre-capture): 3 components, 0 with rates\n", "oss1 (lustre-capture): already loaded\n"]
    assert "keep their state" in ingest("b", samples.oss(health="LBUG"), "--time", T - 60, "--host", "oss1").stderr
    assert component("oss1").readings.get().values["health"] == "healthy"
    assert len(column("samples_target", "time")) == 2


def test_a_saved_log_becomes_an_incident_at_its_own_time(ingest):
    line = "Mar  1 10:00:00 oss9 kernel: LDISKFS-fs (dm-1): Remounting filesystem read-only\n"
    for _ in range(2):
        ingest("messages", line, "--time", "2024-03-02T00:00:00Z")
    incident = Incident.objects.get()
    assert (incident.suspect, incident.start.isoformat(), incident.event_count) == (
        "oss9 dm-1",
        "2024-03-01T10:00:00+00:00",
        1,
    )


@pytest.mark.parametrize("option", [("--time", "teatime"), ("--host", "a b")])
def test_a_bad_option_exits_2(tmp_path, option):
    result = spiderops("ingest", tmp_path, *option, "--state-dir", tmp_path / "state")
    assert (result.returncode, result.stderr.startswith(f"spiderops: {option[0]}: expected")) == (2, True)


def test_retire(ingest, run):
    ingest("oss1", samples.oss())
    assert run("retire", "oss1", "--reason", "sold").stdout == "retired host oss1 and 1 parts\n"
    assert component("oss1/ost_io").retired_reason == "sold"
    assert run("retire", "oss1").returncode == 2


@pytest.mark.parametrize("host", [["--host", "oss1"], []])
def test_two_captures_in_one_command_give_rates(run, tmp_path, host):
    (tmp_path / "a").write_text(samples.oss(160, 7 * 2**20))
    (tmp_path / "b").write_text(samples.oss(100, 2**20))
    run("ingest", tmp_path / "a", tmp_path / "b", *host)
    assert (column("samples_ost", "write_bytes"), column("samples_ost", "seconds")) == ([6 * 2**20], [60])


def test_one_file_name_for_two_servers_and_a_time_in_the_future_hide_no_fault(ingest):
    ingest("lctl.txt", samples.oss(), "--time", T + 86400)
    ingest("lctl.txt", samples.oss(health="NOT HEALTHY"))
    ingest("lctl.txt", samples.oss(target="lab-OST0001"))
    health = Reading.objects.filter(component__kind="host").values_list("component__name", "values__health")
    assert dict(health) == {"lctl": "NOT HEALTHY", "lctl-2": "healthy"}


def test_a_capture_does_not_overrule_a_polled_target(ingest):
    poll("oss1", T, ost())
    poll("oss1", T + 10)
    ingest("old", samples.oss(target="fs-OST0000"))
    reading = component("fs-OST0000").readings.get()
    assert (reading.source.node, reading.missing_since is not None) == ("oss1", True)


def test_a_file_name_that_is_no_utf8(ingest):
    ingest("caf\udce9", samples.oss().replace("kbytesfree=400", "kbytesfree=lots"))
    assert "caf?:4" in Source.objects.get().warnings[0]


def test_a_capture_is_recognised_although_terabytes_were_written_since_the_last(ingest):
    ingest("monday.txt", samples.oss(100, 2**20), "--time", T)
    ingest("tuesday.txt", samples.oss(3700, 2**20 + 2**42), "--time", T + 3600)
    assert column("samples_ost", "write_bytes") == [2**42]
