"""Weeks of hourly disk latency with every trap for a detector in them, and their ground truth."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spiderops.simulator._layout import DISKS_PER_GROUP, ENCLOSURES, Layout
from spiderops.simulator._workload import Floats
from spiderops.slowdisks.detection import Member, Trace
from spiderops.times import from_epoch, iso

PATTERNS = ("steady", "thursday", "creeping", "stalling")
_HOURS = 168
_MONDAY = 1_767_571_200
_SLOW_SHARE = 0.02
_BUCKET_EDGES = 0.004 * 2.0 ** np.arange(11)


@dataclass
class Week:
    trace: Trace
    #: The pattern of each disk that should be replaced.
    slow: dict[str, str] = field(default_factory=dict)
    #: The kind, SSU and name of each slow part.
    shared: set[tuple[str, str, str]] = field(default_factory=set)


def simulate_week(layout: Layout, seed: int, *, healthy: bool = False) -> Week:
    """A healthy week still has stragglers, busy and rebuilding groups, idle disks and a slower model."""
    random = np.random.default_rng(seed)
    groups, disks = layout.ost_count, layout.disk_count
    # Some groups are wholly of the slower model, and it has also been used for replacements.
    other_model = np.repeat(random.random(groups) < 0.1, DISKS_PER_GROUP) | (random.random(disks) < 0.03)
    members = [_member(layout, disk, bool(other_model[disk])) for disk in range(disks)]

    hours = np.arange(_HOURS)
    busy = np.where(random.random(groups) < 0.1, random.uniform(2, 4, groups), 1)[:, None]
    load = 25 * busy * (1 + 0.4 * np.sin(2 * np.pi * hours / 24)) * random.lognormal(0, 0.4, (groups, _HOURS))
    operations = _of_disks(load) * random.lognormal(0, 0.03, (disks, _HOURS))
    latency = 0.006 * np.where(other_model, 1.2, 1)[:, None] * (1 + operations / 150)
    # A disk's own level, its wander from day to day, and each hour's noise. With these, 7.5% separates
    # well over a week, but flags many healthy disks on a single day.
    latency *= random.lognormal(0, 0.012, (disks, 1)) * random.lognormal(0, 0.04, (disks, _HOURS))
    latency *= np.repeat(random.lognormal(0, 0.028, (disks, _HOURS // 24)), 24, axis=1)
    latency *= _of_disks(_straggling(random, groups)) * _straggling(random, disks)

    rebuilding = np.zeros((disks, _HOURS), bool)
    for group in random.choice(groups, max(groups // 50, 1), replace=False):
        first, start = group * DISKS_PER_GROUP, random.integers(_HOURS - 40)
        span = slice(start, start + random.integers(12, 40))
        latency[first : first + DISKS_PER_GROUP, span] *= random.uniform(1.3, 2, (DISKS_PER_GROUP, 1))
        target = first + random.integers(DISKS_PER_GROUP)
        latency[target, span] *= 2
        rebuilding[target, span] = True
    idle = random.choice(disks, disks // 200, replace=False)
    operations[idle] = random.poisson(3, (len(idle), _HOURS)) / 3600
    latency[idle] *= random.lognormal(0.7, 0.6, (len(idle), _HOURS))

    rates = operations.astype(np.float32)
    trace = Trace(
        members=members,
        start=_MONDAY,
        step_seconds=3600,
        latency=latency.astype(np.float32),
        rebuilding=rebuilding,
        operations_per_second=rates,
        bytes_per_second=rates * np.float32(2**17),
    )
    week = Week(trace)
    if not healthy:
        _add_slow_disks(week, random, np.setdiff1d(np.arange(disks), idle))
        _add_slow_parts(week, random, layout)
    return week


def _member(layout: Layout, disk: int, is_other_model: bool) -> Member:
    group, position = divmod(disk, DISKS_PER_GROUP)
    ssu = layout.arrays[group // layout.groups_per_array]
    enclosure = f"{ssu}-tray{position * ENCLOSURES // DISKS_PER_GROUP + 1}"
    model = "SIM-4T-B" if is_other_model else "SIM-4T-A"
    return Member(layout.serials[disk], layout.targets[group], ssu, f"{ssu}-{'AB'[group % 2]}", enclosure, model)


def _of_disks(of_groups: Floats) -> Floats:
    return np.repeat(of_groups, DISKS_PER_GROUP, axis=0)


def _straggling(random: np.random.Generator, count: int) -> Floats:
    """In any minute up to a fifth straggle. Now and then a spell lasts most of an hour."""
    minutes = random.binomial(60, random.uniform(0, 0.2, _HOURS), (count, _HOURS))
    minutes = np.where(random.random((count, _HOURS)) < 0.003, random.integers(20, 60, (count, _HOURS)), minutes)
    return np.asarray(1 + minutes / 60 * random.uniform(0.3, 1.5, (count, _HOURS)))


def _add_slow_disks(week: Week, random: np.random.Generator, eligible: NDArray[np.int64]) -> None:
    chosen = set(random.choice(eligible, round(len(eligible) * _SLOW_SHARE), replace=False).tolist())
    # One in ten has a second in its group.
    chosen |= {disk ^ 1 for disk in sorted(chosen)[::10]} & set(eligible.tolist())
    hours = np.arange(_HOURS)
    for number, disk in enumerate(sorted(chosen)):
        pattern = PATTERNS[number % len(PATTERNS)]
        # Half are at the mildest that counts.
        size = 0.15 if random.random() < 0.5 else random.uniform(0.15, 0.6)
        if pattern == "steady":
            slowness = np.full(_HOURS, size)
        elif pattern == "thursday":
            slowness = size * (hours >= 72 + random.integers(24))
        elif pattern == "creeping":
            slowness = 2 * size * hours / _HOURS
        else:
            slowness = 4 * size * (random.random(_HOURS) < 0.25)
        week.trace.latency[disk] *= 1 + slowness
        week.slow[week.trace.members[disk].name] = pattern


def _add_slow_parts(week: Week, random: np.random.Generator, layout: Layout) -> None:
    kinds = ("enclosure", "controller", "path")
    count = max(len(kinds), layout.array_count // 6)
    for number, array in enumerate(random.choice(layout.array_count, count, replace=False)):
        kind, ssu = kinds[number % len(kinds)], layout.arrays[array]
        controller, enclosure = f"{ssu}-{'AB'[random.integers(2)]}", f"{ssu}-tray{random.integers(ENCLOSURES) + 1}"
        rows = [
            (kind == "enclosure" or each.controller == controller)
            and (kind == "controller" or each.enclosure == enclosure)
            for each in week.trace.members
        ]
        week.trace.latency[np.array(rows)] *= random.uniform(1.15, 1.5)
        name = {"enclosure": enclosure, "controller": controller, "path": f"{controller} to {enclosure}"}[kind]
        week.shared.add((kind, ssu, name))


def from_histograms(trace: Trace, seed: int) -> None:
    """Replace each latency by its estimate from a histogram of doubling buckets, from 4 ms up, as DDN gives it.

    Single operations are taken to be log-normal, and each to lie in the geometric middle of its bucket.
    """
    assert trace.operations_per_second is not None
    sigma, means = 0.6, np.geomspace(1e-4, 10, 4000)
    erf = np.vectorize(math.erf)
    below = 0.5 + 0.5 * erf((np.log(_BUCKET_EDGES / means[:, None]) + sigma**2 / 2) / sigma / math.sqrt(2))
    shares = np.diff(below, prepend=0, append=1)
    middles = np.append(_BUCKET_EDGES, 2 * _BUCKET_EDGES[-1]) / math.sqrt(2)
    estimate = np.interp(trace.latency, means, shares @ middles)
    sampling = sigma / np.sqrt(np.maximum(trace.operations_per_second * trace.step_seconds, 1))
    trace.latency = (estimate * np.random.default_rng(seed).lognormal(0, sampling)).astype(np.float32)


def to_bucket_edges(trace: Trace) -> None:
    """Replace each latency by the upper edge of the one bucket that it falls in."""
    trace.latency = _BUCKET_EDGES[np.searchsorted(_BUCKET_EDGES[:-1], trace.latency)].astype(np.float32)


def write_csv(trace: Trace, path: Path) -> None:
    assert trace.operations_per_second is not None and trace.bytes_per_second is not None
    places = [
        f"{each.group},{each.name},{each.ssu},{each.controller},{each.enclosure},{each.model}" for each in trace.members
    ]
    with path.open("w") as file:
        file.write("time,group,disk,ssu,controller,enclosure,model,state,seconds,latency_ms,ops,bytes\n")
        for step in range(trace.latency.shape[1]):
            time, seconds = iso(from_epoch(trace.start + step * trace.step_seconds)), trace.step_seconds
            columns = (trace.rebuilding, trace.latency, trace.operations_per_second, trace.bytes_per_second)
            file.writelines(
                f"{time},{place},{'rebuilding' if rebuilding else 'ok'},{seconds:.0f},{latency * 1000:.4f},"
                f"{operations * seconds:.0f},{size * seconds:.0f}\n"
                for place, rebuilding, latency, operations, size in zip(
                    places, *(each[:, step].tolist() for each in columns), strict=True
                )
            )
