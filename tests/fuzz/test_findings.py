"""What the fuzzer found, and that it still has a sound way into every reader. These need no atheris."""

import cProfile
import json
import random

import pytest

from collectors.benchmarks import parse_benchmark
from collectors.registry import FORMATS
from spiderops.nodesets import expand, fold
from spiderops.site import SiteError, load_site
from tests.fuzz.mutations import mutate, stretch
from tests.fuzz.targets import targets
from tests.support import saved_samples


def test_every_target_reads_its_seeds_and_survives_a_few_changes(tmp_path):
    known, chance = targets(tmp_path), random.Random(0)
    assert {each.name for each in FORMATS} < known.keys()
    for target in known.values():
        seeds = [each.encode() for each in target.seeds]
        for seed in seeds:
            target.read(seed)
        for seed in chance.choices(seeds, k=10):
            target.run(mutate(seed, chance))
            target.run(stretch(seed, chance, 300))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        pytest.param(f"[ssh]\nport = {'2' * 5000}", "thousands of digits", id="number"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="lists"),
        pytest.param("\n" + "a." * 100_000 + "a = 1", "line 2: a key is nested deeper than the limit of 20", id="key"),
        pytest.param("[" + '"a" . ' * 100_000 + "a]", "nested deeper than the limit of 20", id="table"),
        pytest.param("".join(f"k{n} = 1\n" for n in range(300)), "and 250 more mistakes", id="mistakes"),
        pytest.param(f'timezone = "{"a/" * 1000}b"', "expected a time zone", id="zone"),
        pytest.param(saved_samples.SITE.replace("+", "{99999999999}"), "repeats too often", id="repeat"),
        pytest.param(saved_samples.SITE.replace("[0-9]", "(" * 5000), "nested too deeply", id="pattern"),
        pytest.param('ssh.key_file = "~no-such-user/key"', "expected a readable file", id="home"),
    ],
)
def test_a_site_file_is_refused_in_words(tmp_path, text, complaint):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(SiteError, match=complaint):
        load_site(tmp_path / "site.toml")


@pytest.mark.parametrize(
    "text",
    [
        "n[ 1-9999999999]",
        "n[1-40000]m[1-40000]",
        "n[" + "1-49999," * 99 + "1]",
        "1." * 5000,
        "n" * 300,
        "a[1-2]" * 17,
    ],
    ids=["space", "product", "sum", "numbers", "name", "ranges"],
)
def test_a_node_set_is_refused_before_it_is_expanded(text, monkeypatch):
    monkeypatch.setattr("spiderops.site._node_sets.NodeSet", None)
    with pytest.raises(ValueError, match=r"at most 50,000 nodes|the limit for a name"):
        expand(text)


def test_thousands_of_names_with_several_numbers_are_listed_and_folded():
    names = [f"x{n}c{n * 7 % 1000}n{node:02}" for n in range(1000) for node in (8, 9, 10)]
    folded = fold([*names, "login"])
    assert folded.startswith("login,x0c0n[08-10],")
    assert expand(folded) == expand(",".join(["login", *names])) == ("login", *names)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("b[9-10], a2 ,a1", "a1 a2 b9 b10"),
        ("n[1-9/2]!n[3,5]", "n1 n7 n9"),
        ("n[1-5]&n[4-9]^n[5-6]", "n4 n6"),
        ("r[1-2]n[01-02],r1n01", "r1n01 r1n02 r2n01 r2n02"),
    ],
)
def test_the_operators_of_a_node_set_work_from_left_to_right(text, names):
    assert expand(text) == tuple(names.split())


def calls_to_parse(text):
    profile = cProfile.Profile()
    profile.runcall(parse_benchmark, text, "file")
    return sum(each.callcount for each in profile.getstats())


def failed_fio_jobs(count):
    jobs = [{"jobname": f"j{number}", "error": 5} for number in range(count)]
    disks = [{"name": f"sd{number}"} for number in range(count)]
    return "fio: an error\n" * count + json.dumps({"fio version": "3", "disk_util": disks, "jobs": jobs})


@pytest.mark.parametrize(
    "text_of",
    [failed_fio_jobs, lambda count: saved_samples.BENCHMARKS["ior"] + "write 9 9 1 0\nMax Write: 9 MiB/sec\n" * count],
    ids=["fio", "ior"],
)
def test_twice_the_benchmark_output_is_twice_the_work(text_of):
    assert calls_to_parse(text_of(600)) < 2.2 * calls_to_parse(text_of(300))
