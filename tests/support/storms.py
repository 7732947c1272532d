"""Scoring `spiderops correlate` on simulated faults."""

import itertools
import json
import random
from collections import Counter, defaultdict

from spiderops.simulator import _console as say
from spiderops.simulator._layout import nid
from spiderops.simulator._storm_site import as_collected, write_site_file
from spiderops.simulator._storms import KINDS, NEED_TOPOLOGY, simulate_storms
from spiderops.times import from_epoch
from tests.support.processes import spiderops


def score(folder, count, seed, *, with_topology):
    """Each fault with its incidents and whether they are right, and the incidents that came of noise.

    An incident belongs to a fault behind its evidence: the one whose suspect it names, else the one with most lines.
    """
    kinds = [kind for kind in KINDS if with_topology or kind not in NEED_TOPOLOGY]
    lines, truths = simulate_storms(count, kinds, seed)
    collected = as_collected(lines, random.Random(seed))
    (folder / "messages").write_text("".join(f"{text}\n" for text, _ in collected))
    config = ["--config", write_site_file(folder)] if with_topology else []
    result = spiderops("correlate", "--json", folder / "messages", *config)
    assert result.returncode == 0, result.stderr

    def names(truth, incident):
        return any(f"{incident['suspect']} ".startswith(f"{suspect} ") for suspect in truth.suspects)

    found = defaultdict(list)
    for incident in json.loads(result.stdout)["incidents"]:
        faults = Counter(collected[line["line"] - 1][1] for line in incident["evidence"])
        found[max(faults, key=lambda n: (n >= 0 and names(truths[n], incident), n >= 0, faults[n]), default=-1)].append(
            incident
        )

    def is_right(truth, incidents):
        return len(incidents) == 1 and names(truth, incidents[0])

    return [(truth, found[n], is_right(truth, found[n])) for n, truth in enumerate(truths)], found[-1]


def storm_lines(clock, clients=18_688):
    """Without end: every client loses one server after another. `clock` gives the time of the n-th line."""
    sent = 0
    for server in itertools.count():
        peer = nid(server % 288)
        for turn, client in itertools.product(range(5), range(clients)):
            target, time = f"atlas1-OST{server % 288 * 7 + (client + turn) % 7:04x}", clock(sent)
            device, head = say.import_name(target, client), f"{from_epoch(time).isoformat()} nid{client:05}"
            yield f"{head} {say.timed_out(device, peer, time)}\n"
            yield f"{head} {say.lost(device, target, peer)}\n"
            sent += 2
