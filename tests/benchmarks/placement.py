"""Placement advice beside round-robin, in a simulation. No file system is involved.

Jobs arrive at one file system of `spider2`, and each spreads its traffic equally over its stripes. Every policy gets
the same jobs. The advice sees only what polls would: each OST's mean load over the last minute.
"""

import argparse
from collections import deque

import numpy as np

from spiderops.placement._choosing import Ost, choose, faded
from spiderops.simulator._layout import LAYOUTS

LAYOUT = LAYOUTS["spider2"]
OSTS = LAYOUT.ost_count // 2
SERVERS = np.array(LAYOUT.homes[:OSTS])
CONTROLLERS = np.arange(OSTS) // LAYOUT.groups_per_array * 2 + np.arange(OSTS) % 2
STEP, WINDOW, WARM_UP, LENGTH = 10, 60, 1800, 5400
# The share of jobs that write new files, and the share of its time in which a job does I/O. The other jobs read old
# files, which lie where round-robin once put them, whatever the policy is now.
SCENES = {
    "steady, all new files": (1, 1),
    "steady, half old files": (0.5, 1),
    "bursty, all new files": (1, 0.2),
    "bursty, half old files": (0.5, 0.2),
}
POLICIES = ("round-robin", "advice", "advice that forgets callers")


def draw_jobs(seed):
    """They start in batches, as when a scheduler frees many nodes at once."""
    random = np.random.default_rng(seed)
    return [
        {
            "start": start,
            "end": start + random.uniform(300, 2400),
            "stripes": int(random.choice([1, 4, 8, 32, 128], p=[0.2, 0.35, 0.2, 0.17, 0.08])),
            "rate": min(random.lognormal(np.log(50e6), 0.9), 400e6),
            "period": random.uniform(180, 1200),
            "draw": random.random(),
            "old_turn": random.integers(OSTS),
        }
        for start in range(0, LENGTH, STEP)
        if random.random() < 0.12
        for _ in range(random.integers(1, 9))
    ]


def round_robin_order():
    """Successive stripes go to different servers, as in Lustre, and here to different controllers too."""
    turns = np.array([np.sum(SERVERS[:ost] == SERVERS[ost]) for ost in range(OSTS)])
    return np.lexsort((SERVERS, SERVERS % LAYOUT.oss_per_array, turns))


def imbalance(jobs, policy, new_share, duty):
    """The busiest OST, server and controller, each as a multiple of the mean, averaged over time."""
    order, turn, running, ratios = round_robin_order(), 0, [], []
    polls, advised = deque([np.zeros(OSTS)], WINDOW // STEP), np.zeros(OSTS)
    for now in range(0, LENGTH, STEP):
        advised *= faded(1, STEP, WINDOW)
        for job in (each for each in jobs if each["start"] == now):
            if job["draw"] > new_share:
                stripes = order[(job["old_turn"] + np.arange(job["stripes"])) % OSTS]
            elif policy == "round-robin":
                stripes, turn = order[(turn + np.arange(job["stripes"])) % OSTS], turn + job["stripes"]
            else:
                facts = zip(SERVERS.tolist(), CONTROLLERS.tolist(), np.mean(polls, 0), advised, strict=True)
                osts = [Ost(f"s{server}", f"c{side}", load=load, advised=n) for server, side, load, n in facts]
                stripes = choose(osts, range(OSTS), job["stripes"])
                advised[stripes] += policy == "advice"
            running.append((job, stripes))
        running = [each for each in running if each[0]["end"] > now]
        load = np.zeros(OSTS)
        for job, stripes in running:
            load[stripes] += job["rate"] * ((now - job["start"]) % job["period"] < duty * job["period"])
        polls.append(load)
        if now >= WARM_UP and load.any():
            layers = (load, np.bincount(SERVERS, load), np.bincount(CONTROLLERS, load))
            ratios.append([each.max() / each.mean() for each in layers])
    return np.mean(ratios, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    runs = [draw_jobs(seed) for seed in parser.parse_args().seeds]
    print(f"SIMULATED: {OSTS} OSTs, {sum(map(len, runs))} jobs in {len(runs)} runs. The busiest part over the mean:")
    print(f"{'':24}{'':30}{'OST':>6}{'server':>8}{'controller':>12}")
    for scene, (new_share, duty) in SCENES.items():
        for policy in POLICIES:
            ost, server, controller = np.mean([imbalance(jobs, policy, new_share, duty) for jobs in runs], 0)
            print(f"{scene:24}{policy:30}{ost:6.2f}{server:8.2f}{controller:12.2f}")


if __name__ == "__main__":
    main()
