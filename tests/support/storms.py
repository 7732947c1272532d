"""Scoring `spiderops correlate` on simulated faults."""

import json
import random
from collections import Counter, defaultdict

from spiderops.simulator._storm_site import as_collected, write_site_file
from spiderops.simulator._storms import KINDS, NEED_TOPOLOGY, simulate_storms
from tests.support.processes import spiderops


def score(folder, count, seed, *, with_topology):
    """Each fault with its incidents and whether they are right, and the incidents that came of noise.

    An incident belongs to the fault that caused most of its evidence.
    """
    kinds = [kind for kind in KINDS if with_topology or kind not in NEED_TOPOLOGY]
    lines, truths = simulate_storms(count, kinds, seed)
    collected = as_collected(lines, random.Random(seed))
    (folder / "messages").write_text("".join(f"{text}\n" for text, _ in collected))
    config = ["--config", write_site_file(folder)] if with_topology else []
    result = spiderops("correlate", "--json", folder / "messages", *config)
    assert result.returncode == 0, result.stderr
    found = defaultdict(list)
    for incident in json.loads(result.stdout)["incidents"]:
        faults = Counter(collected[line["line"] - 1][1] for line in incident["evidence"])
        found[max(faults, key=lambda fault: (fault >= 0, faults[fault]), default=-1)].append(incident)

    def is_right(truth, incidents):
        return len(incidents) == 1 and any(f"{incidents[0]['suspect']} ".startswith(f"{x} ") for x in truth.suspects)

    return [(truth, found[n], is_right(truth, found[n])) for n, truth in enumerate(truths)], found[-1]
