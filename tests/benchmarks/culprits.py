"""How often the job behind a simulated metadata slowdown is ranked first, among 1,000 running jobs.

Waits go through the product's detection, and job counters through its heavy-plus-remainder selection and its ranking.
"""

import argparse
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from spiderops.slowdowns import _patterns
from spiderops.slowdowns._baselines import STANDARDS, Sample, baseline, going_on, spells
from spiderops.slowdowns._ranking import POLLS_TO_DECIDE, rank
from spiderops.workload.heavy import COLUMNS, heavy_and_rest

STEP, POLL = 10, 6
RUNNING, CHURN = 1000, 400
CAPACITY = 60_000
OPERATIONS = ("open", "close", "create", "unlink", "getattr", "setattr", "rename", "sync")
USUAL_MIX = np.array([31, 29, 4, 3, 26, 5, 0.5, 0.3])
# Each case draws its own costs around these, so they are never those that the ranking assumes.
COSTS = np.array([1.2, 0.6, 5, 4, 0.9, 2, 6, 12])
STORMS = {
    _patterns.OPEN_STORM: [48, 48, 0, 0, 4, 0, 0, 0],
    _patterns.FILE_PER_PROCESS: [30, 30, 28, 2, 7, 3, 0, 0],
    _patterns.STAT_STORM: [3, 3, 0, 0, 94, 0, 0, 0],
    _patterns.SYNC_HEAVY: [25, 25, 2, 0, 13, 10, 0, 25],
}
WITH_CULPRIT = ("new job", "running job changes", "large job changes", "slow climb", "two culprits")
WITHOUT = "slow storage"


@dataclass
class Outcome:
    kind: str
    truth: dict
    #: After two polls. None if the slowdown was not noticed.
    ranked: list | None = None
    patterns: list | None = None
    #: The first verdict, which a notification would carry. It is earlier where a burst began the slowdown.
    told: list | None = None
    largest: str = ""
    most_grown: str = ""
    seconds: float = 0
    #: The whole polls between the degradation and the verdict.
    polls: int = 0
    #: Lasting degradations that were found before the fault.
    early_spells: int = 0


class Site:
    """One MDT. Demand is in operations a second, by step and job."""

    def __init__(self, random, minutes):
        self.random, self.fault = random, minutes * POLL + int(random.integers(POLL))
        self.steps = steps = (minutes + 16) * POLL
        self.time = time = np.arange(steps)[:, None]
        count = RUNNING + CHURN
        self.costs = COSTS * random.lognormal(0, 0.35, len(COSTS))
        self.mix = random.dirichlet(USUAL_MIX / 8, count)
        self.starts = np.append(np.full(RUNNING, -(10**6)), random.integers(steps, size=CHURN))
        ends = np.full(count, steps)
        ends[RUNNING - CHURN : RUNNING] = self.starts[RUNNING:]
        level = random.lognormal(0, 1.5, count)
        level *= random.uniform(0.1, 0.2) * CAPACITY / (level * self.unit_costs)[:RUNNING].sum()
        # Three giants, of which the last began a short while ago, and a job that starts with the trouble.
        level[:3] = random.dirichlet([6, 1, 2]) * random.uniform(0.3, 0.55) * CAPACITY / self.unit_costs[:3]
        self.starts[2] = self.fault - random.integers(5 * POLL, 30 * POLL)
        level[3] = random.uniform(0.03, 0.18) * CAPACITY / self.unit_costs[3] * (random.random() < 0.5)
        self.starts[3] = self.fault + random.integers(-POLL, POLL)
        wander = np.sin(time / random.uniform(10, 200, count) + random.uniform(0, 7, count))
        demand = level * random.lognormal(0, 0.25, (steps, count)) * (1 + random.uniform(0, 0.4, count) * wander)
        # Every job opens its inputs as it starts.
        demand *= np.where((time - self.starts < 3) & (np.arange(count) > 3), 6, 1)
        self.demand = (demand + self._checkpoints(count)) * ((time >= self.starts) & (time < ends))
        self.capacity = np.full(steps, float(CAPACITY))
        self.storms = {}

    @property
    def unit_costs(self):
        return self.mix @ self.costs

    def _checkpoints(self, count):
        """Forty jobs burst, some to most of the capacity. One large one does so just as the trouble begins."""
        random, bursts = self.random, np.zeros((self.steps, count))
        for job in (4, *random.choice(np.arange(10, count), 39, replace=False)):
            period, length = random.integers(5 * POLL, 60 * POLL), random.integers(1, 8)
            size = random.uniform(0.3, 0.7) if job == 4 else min(random.lognormal(-2.8, 1), 0.7)
            first = self.fault + random.integers(-3, 9) if job == 4 else random.integers(period)
            turn, into = np.divmod(self.time[:, 0] - first, period)
            sizes = random.lognormal(0, 0.15, turn.max() - turn.min() + 1)[turn - turn.min()]
            bursts[:, job] = (into < length) * sizes * size * CAPACITY / self.unit_costs[job]
        return bursts

    def inject(self, kind):
        """Gives each culprit's pattern."""
        random, time = self.random, self.time[:, 0]
        usual = float(np.median((self.demand @ self.unit_costs)[self.fault : self.fault + 5 * POLL]))
        if kind == WITHOUT:
            self.capacity[self.fault :] = usual * random.uniform(0.2, 0.8)
            return {}
        # From barely saturated, where the total hardly moves, to swamped.
        extra = CAPACITY * np.exp(random.uniform(np.log(1.1), np.log(2.5))) - usual
        jobs = {"large job changes": [0], "two culprits": [5, 6]}.get(kind, [5])
        if kind in ("new job", "slow climb", "two culprits"):
            self.demand[:, 5] = 0
        climb = np.clip((time - self.fault + 1) / (10 * POLL if kind == "slow climb" else 1), 0, 1)
        truth = {}
        for job, part in zip(jobs, random.dirichlet([8] * len(jobs)), strict=True):
            truth[str(job)] = pattern = list(STORMS)[random.integers(len(STORMS))]
            mix = np.array(STORMS[pattern]) * random.lognormal(0, 0.15, len(OPERATIONS))
            mix /= mix.sum()
            self.storms[job] = (mix, climb * random.lognormal(0, 0.15, self.steps) * extra * part / (mix @ self.costs))
        return truth

    def serve(self):
        """The wait in each step, and each poll's operations by job. Past capacity, jobs slow down unequally."""
        work = self.demand * self.unit_costs
        for job, (mix, rates) in self.storms.items():
            work[:, job] += rates * (mix @ self.costs)
        patience = self.random.lognormal(0, 0.6, work.shape[1])
        over = work.sum(1) > self.capacity
        low, high = np.zeros(over.sum()), np.full(over.sum(), 200.0)
        for _ in range(18):
            middle = (low + high) / 2
            is_too_much = (work[over] / (1 + middle[:, None] * patience)).sum(1) > self.capacity[over]
            low, high = np.where(is_too_much, middle, low), np.where(is_too_much, high, middle)
        pressure = np.zeros(self.steps)
        pressure[over] = high
        served = STEP / (1 + pressure[:, None] * patience)
        counts = (self.demand * served).reshape(-1, POLL, work.shape[1]).sum(1)[:, :, None] * self.mix
        for job, (mix, rates) in self.storms.items():
            counts[:, job] += (rates * served[:, job]).reshape(-1, POLL).sum(1)[:, None] * mix
        busy = np.minimum(work.sum(1) / self.capacity, 0.99)
        return (40e-6 / (1 - busy) + 0.3 * pressure) * self.random.lognormal(0, 0.2, self.steps), counts.round()


def history(counts):
    rows = []
    for poll, by_job in enumerate(counts):
        columns = {f"{name}_ops": by_job[:, at] for at, name in enumerate(OPERATIONS)}
        columns |= dict.fromkeys(("ops", "metadata_ops"), by_job.sum(1))
        table = np.column_stack([columns.get(name, np.zeros(len(by_job))) for name in COLUMNS]).tolist()
        heavy, rest = heavy_and_rest({str(job): row for job, row in enumerate(table) if any(row)}, on_mdt=True)
        rows += [((poll + 1) * POLL * STEP, POLL * STEP, *each) for each in (*heavy.items(), (None, rest))]
    return rows


def play(seed, kind, minutes=90):
    site = Site(np.random.default_rng([seed, (*WITH_CULPRIT, WITHOUT).index(kind)]), minutes)
    outcome = Outcome(kind, site.inject(kind))
    waits, counts = site.serve()
    samples = [Sample(step * STEP, (step + 1) * STEP, wait) for step, wait in enumerate(waits)]
    usual, standard, rows = baseline(samples[: site.fault]), STANDARDS["mds-wait"], history(counts)
    outcome.early_spells = len(spells(samples[: site.fault], usual, standard))
    for step in range(site.fault + 1, site.steps):
        found = spells(samples[: step + 1], usual, standard)
        if not (found and going_on(found[-1], samples[step]) and found[-1].end > (site.fault + POLL) * STEP):
            continue
        spell, known = found[-1], [row for row in rows if row[0] <= samples[step].end]
        verdict = rank([known], "metadata", spell.start, spell.end, [(each.start, each.end) for each in found])
        if verdict.polls >= POLLS_TO_DECIDE and outcome.told is None:
            outcome.told = [each.job for each in verdict.culprits]
        # A poll counts if at least half of it came after the fault.
        if outcome.told is not None and (polls := (step + 1) // POLL) >= (site.fault + POLL // 2 - 1) // POLL + 2:
            during = counts[polls - 2 : polls].sum((0, 2))
            outcome.largest = str(during.argmax())
            outcome.most_grown = str((during - counts[polls - 17 : polls - 7].sum((0, 2)) / 5).argmax())
            outcome.ranked = [each.job for each in verdict.culprits]
            outcome.patterns = [_patterns.pattern_of("metadata", each.added) for each in verdict.culprits]
            degraded = max(spell.start, site.fault * STEP)
            outcome.seconds, outcome.polls = samples[step].end - degraded, polls - math.ceil(degraded / POLL / STEP)
            break
    return outcome


def is_first(outcome):
    return bool(outcome.ranked) and outcome.ranked[0] in outcome.truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5000, help="the first seed; those under 1000 were used for tuning")
    parser.add_argument("--cases", type=int, default=30, help="of each kind")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.cases)
    groups = defaultdict(list)
    for kind in WITH_CULPRIT:
        groups[kind] = [play(seed, kind) for seed in seeds]
    groups["all"] = everything = [each for outcomes in groups.values() for each in outcomes]
    print(f"{'':22}{'cases':>6}{'first':>7}{'largest':>9}{'most grown':>12}{'all named':>11}{'bystander':>11}")
    for kind, own in groups.items():
        named = [set(each.ranked or ()) for each in own]
        print(
            f"{kind:22}{len(own):6}{sum(map(is_first, own)):7}{sum(x.largest in x.truth for x in own):9}"
            f"{sum(x.most_grown in x.truth for x in own):12}"
            f"{sum(names >= x.truth.keys() for names, x in zip(named, own, strict=True)):11}"
            f"{sum(bool(names - x.truth.keys()) for names, x in zip(named, own, strict=True)):11}"
        )
    right = [each for each in everything if is_first(each)]
    print(f"right pattern: {sum(x.patterns[0] == x.truth[x.ranked[0]] for x in right)} of {len(right)}")
    print(f"not noticed: {sum(each.ranked is None for each in everything)}")
    print(f"nobody named: {sum(each.ranked == [] for each in everything)}")
    print(f"first in the first verdict: {sum(bool(x.told) and x.told[0] in x.truth for x in everything)}")
    seconds = [each.seconds for each in right]
    print(f"from degraded to verdict: median {statistics.median(seconds):.0f} s, at most {max(seconds):.0f} s")
    print(f"first, and within two whole polls of that: {sum(each.polls <= 2 for each in right)}")
    blameless = [play(seed, WITHOUT) for seed in range(arguments.seed, arguments.seed + 2 * arguments.cases)]
    noticed = [each for each in blameless if each.ranked is not None]
    blamed = sum(bool(each.ranked or each.told) for each in noticed)
    print(f"{WITHOUT}: {len(noticed)} of {len(blameless)} noticed, a job blamed in {blamed}")
    cases = everything + blameless
    print(f"slowdowns found before the fault: {sum(x.early_spells for x in cases)} in {len(cases) * 1.5:.0f} hours")


if __name__ == "__main__":
    main()
