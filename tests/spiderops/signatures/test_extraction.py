"""`spiderops signature` on files, and the extraction against the simulator's truth."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest

from spiderops.signatures._extraction import extract
from spiderops.signatures._types import Span, Trace
from spiderops.simulator._signatures import Conditions, simulate_runs
from spiderops.times import from_epoch, iso
from tests.benchmarks.signatures import by_average, by_extraction, inputs, is_right
from tests.support.operating import command

START = 1_767_225_600
#: Of unlike lengths, and the last a month later.
RUNS = [Span(START + start, START + start + 1200 * pace) for start, pace in ((700, 1), (2900, 1.1), (5200, 0.9))]
RUNS.append(Span(START + 30 * 86400, START + 30 * 86400 + 1200))
CHECKPOINTS = [(phase, 40, 5e9) for phase in (0.1, 0.3, 0.5, 0.7, 0.9)]


def throughput(bursts, step=10, runs=RUNS):
    """Times and rates around the runs. A burst is the phase of its middle, its length and its peak."""
    times = np.unique([time // step * step for run in runs for time in np.arange(run.start - 700, run.end + 700, step)])
    rates = 1e9 + np.random.default_rng(0).normal(0, 3e7, len(times))
    for run in runs:
        for phase, seconds, peak in bursts:
            start = run.start + phase * run.seconds - seconds / 2
            rates += peak * (np.clip(times + step - start, 0, seconds) - np.clip(times - start, 0, seconds)) / step
    return times, rates


def as_trace(times, rates, step=10):
    trace = Trace(times[0], step, np.full(round((times[-1] - times[0]) / step) + 1, np.nan))
    trace.rates[((times - times[0]) / step).astype(int)] = rates
    return trace


@pytest.fixture
def files(tmp_path):
    rows = "".join(
        f"{iso(from_epoch(time))},{rate:.0f},0\n" for time, rate in zip(*throughput(CHECKPOINTS), strict=True)
    )
    (tmp_path / "io.csv").write_text(f"time,write_bytes_per_second,read_bytes_per_second\n{rows}")
    rows = "".join(f"{at},{iso(from_epoch(run.start))},{iso(from_epoch(run.end))}\n" for at, run in enumerate(RUNS))
    (tmp_path / "runs.csv").write_text(f"job,start,end\n{rows}")
    return tmp_path


def ask(capsys, files, *options):
    return command(capsys, "signature", "--throughput", files / "io.csv", "--runs", files / "runs.csv", *options)


def test_the_command_gives_period_volume_and_peak_and_says_when_there_are_none(capsys, files):
    status, output, errors = ask(capsys, files, "--json")
    write, read = json.loads(output)["traffic"]
    found = write["signature"]
    assert (status, errors, read["signature"], found["confidence"]) == (0, "", None, "high")
    figures = [found[name] for name in ("period_seconds", "burst_bytes", "peak_bytes_per_second", "total_bytes")]
    assert figures == pytest.approx([240, 200e9, 5e9, 1000e9], rel=0.02)
    assert [each["offset_seconds"] for each in found["bursts"]] == pytest.approx([100, 340, 580, 820, 1060], abs=8)
    assert found["bursts"][-1]["seen_at"] == pytest.approx([1060, 1168, 952, 1060], abs=10)
    text = ask(capsys, files)[1]
    assert "Write: 5 bursts a run, every 24" in text and "Read: no shared bursts" in text


def test_files_as_a_spreadsheet_and_sacct_save_them_give_the_same_answer(capsys, files):
    clean = ask(capsys, files)
    rows = [row.split(",") for row in (files / "io.csv").read_text().splitlines()[1:]]
    saved = [f"{time[:10]} {time[11:19]};{float(rate) / 1e6:.6f};0".replace(".", ",") for time, rate, _ in rows[::-1]]
    text = "\r\n".join(["atlas1", "Time;Write (MB/s);Read (MB/s)", *saved])
    (files / "io.csv").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    jobs = [row.replace("Z", "").split(",", 1) for row in (files / "runs.csv").read_text().splitlines()[1:]]
    steps = "".join(f"{job}{step},{times}\n" for job, times in jobs for step in ("", ".batch", ".0"))
    (files / "runs.csv").write_text(f"JobID,Start,End\n{steps}".replace(",", "|"))
    assert ask(capsys, files) == clean
    with (files / "runs.csv").open("a") as file:
        file.write(f"99|{START}|Unknown\n99.0|{START}|{START + 60}\n")
    assert ask(capsys, files)[:2] == clean[:2]


def test_bad_rows_and_odd_runs_are_named_and_cost_nothing_else(capsys, files):
    with (files / "runs.csv").open("a") as file:
        file.write(f"crashed\x1b,{START + 2000},{START + 2060}\ntwin,{START + 710},{START + 1910}\n")
        file.write(f"old,{START - 9000},{START - 7800}\nrunning,{START},Unknown\n")
    with (files / "io.csv").open("a") as file:
        file.write(f"soon,1,1\n{START - 10},-5,x\n{START},1,1\n")
    status, output, errors = ask(capsys, files)
    assert status == 0 and "4 runs of about 1200 s" in output and "5 bursts a run" in output
    for words in (r"crashed\x1b: it took 60 s", "twin: it ran at the same time", "old: the throughput is known for"):
        assert words in output
    assert len(errors.splitlines()) == 5 and "runs.csv:9: expected a time" in errors


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        (f"{START}/{START + 600}", "at least 2 finished runs"),
        (f"{START}/{START},{START}/{START + 9}", "must end after its start"),
        ("yesterday", "expected START/END"),
        (f"{START}/{START + 60},{START + 90}/{START + 150}", "shorter than 20 steps"),
        ("1000/2000,3000/4000", "known for only 0%"),
        (f"1000/2000,{START}/{START + 1000}", "leave out the oldest"),
    ],
)
def test_a_question_without_an_answer_says_why(capsys, files, runs, words):
    status, _, errors = command(capsys, "signature", "--throughput", files / "io.csv", "--run", runs)
    assert status == 2 and words in errors


def test_bursts_of_other_sizes_are_part_of_the_signature_but_not_of_its_period():
    found = extract(as_trace(*throughput([*CHECKPOINTS[:4], (0.88, 100, 9e9)])), RUNS)
    assert [each.bytes for each in found.bursts] == pytest.approx([200e9] * 4 + [900e9], rel=0.03)
    assert (found.period_seconds, found.burst_bytes) == pytest.approx((240, 200e9), rel=0.03)


@pytest.mark.parametrize(("seconds", "step"), [(4, 10), (15, 10), (40, 1)])
def test_the_volume_is_right_whatever_the_step(seconds, step):
    bursts = [(phase + 0.003, seconds, peak) for phase, _, peak in CHECKPOINTS]
    found = extract(as_trace(*throughput(bursts, step, RUNS[:3]), step), RUNS[:3])
    assert len(found.bursts) == 5 and found.burst_bytes == pytest.approx(5e9 * seconds, rel=0.1)


def test_a_job_that_cron_starts_in_step_with_the_runs_is_not_the_application():
    runs = [Span(START + hour * 3600, START + hour * 3600 + 1800) for hour in range(5)]
    times, rates = throughput([], runs=runs)
    cron = 5e9 * ((times + 200) % 300 < 40)
    assert extract(as_trace(times, rates + cron), runs) is None
    found = extract(as_trace(times, rates + cron * (times % 3600 < 1800)), runs)
    assert found.period_seconds == pytest.approx(300, abs=0.5)


def test_runs_that_were_not_asked_about_do_not_count_as_other_jobs():
    every = [Span(START + at * 1250, START + at * 1250 + 1200) for at in range(7)]
    assert len(extract(as_trace(*throughput(CHECKPOINTS, runs=every)), every[1::2], every).bursts) == 5


@pytest.mark.parametrize("rate", [0, 1e9, np.nan])
def test_a_flat_or_unknown_trace_has_none(rate):
    assert extract(Trace(START, 10, np.full(800, float(rate))), RUNS[:3]) is None


def test_among_other_jobs_and_with_drift_it_beats_the_average_and_makes_nothing_up():
    conditions, seeds = Conditions(), range(500, 510)
    scenes = [simulate_runs(seed, conditions) for seed in seeds]
    ours, plain = (
        sum(is_right(method(*inputs(scene)), scene, conditions) for scene in scenes)
        for method in (by_extraction, by_average)
    )
    assert ours >= 7 and ours >= 2 * plain
    idle = [simulate_runs(seed, replace(conditions, has_bursts=False, has_rival=True)) for seed in seeds]
    assert [by_extraction(*inputs(scene)) for scene in idle] == [None] * len(idle)
