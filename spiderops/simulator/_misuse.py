"""Jobs that hurt a file system: what each does, and what that costs the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from spiderops.simulator._faults import Fault
from spiderops.simulator._jobs import Jobs
from spiderops.simulator._layout import Layout
from spiderops.simulator._model import Tables

# A saturated server gives its other jobs only this much of what they want.
_LEFT_TO_OTHERS = 0.6
_QUEUE_DEPTH = 400


@dataclass(frozen=True)
class _Misuse:
    #: A second, on each target.
    rates: Mapping[str, float]
    #: How long the server's requests then wait.
    wait: float
    #: It uses all the OSTs of its subject's server.
    is_striped: bool = False


def _writes(count: float, size: float) -> dict[str, float]:
    return {"write_ops": count, "write_bytes": count * size, "write_seconds": count * 0.03}


MISUSES = {
    "open-storm": _Misuse({"open_ops": 14_000, "close_ops": 14_000, "ops": 28_000}, 0.6),
    "create-storm": _Misuse({"mknod_ops": 4000, "open_ops": 4000, "close_ops": 4000, "ops": 12_000}, 0.3),
    # Too mild for `mds-wait`.
    "stat-storm": _Misuse({"getattr_ops": 24_000, "ops": 24_000}, 0.05),
    "small-io": _Misuse(_writes(3000, 4096), 0.8, is_striped=True),
    "crowded-ost": _Misuse(_writes(1500, 2**20), 1.5),
    "sync-storm": _Misuse(_writes(400, 2**18) | {"sync_ops": 400}, 0.6, is_striped=True),
}


@lru_cache(32)
def culprit(jobs: Jobs, kind: str, subject: str, start: float) -> str:
    """Ground truth. It is a job that was running already, and has long to go."""
    own = [job for job in jobs.scheduled(start, start) if subject.startswith(f"{job.filesystem}-")]
    return sorted(own, key=lambda job: -job.end)[list(MISUSES).index(kind)].id


def add_misuse(
    growth: Tables,
    fault: Fault,
    layout: Layout,
    hosts: Mapping[int, int],
    seconds: float,
    charge: Callable[[int, dict[str, float]], None],
) -> None:
    """`hosts` has the server of each target that works. `charge` is given what the job does on each."""
    misuse, subject = MISUSES[fault.kind], layout.targets.index(fault.subject)
    if subject not in hosts:
        return
    is_ost = subject < layout.ost_count
    family, first = ("ost", 0) if is_ost else ("mdt", layout.ost_count)
    # Columns of the growth may share their memory.
    columns = growth[family] = {name: values.copy() for name, values in growth[family].items()}
    amounts = {name: rate * seconds for name, rate in misuse.rates.items()}
    targets = [each for each, host in hosts.items() if host == hosts[subject]] if misuse.is_striped else [subject]
    for target in targets:
        for name, values in columns.items():
            values[target - first] = values[target - first] * _LEFT_TO_OTHERS + amounts.get(name, 0)
        charge(target, amounts)
    service, member = growth["service"], 2 * hosts[subject] + is_ost
    service["requests"][member] += len(targets) * amounts["write_ops" if is_ost else "ops"]
    service["wait_seconds"][member] += service["requests"][member] * misuse.wait
    service["queue_depth_sum"][member] += service["requests"][member] * _QUEUE_DEPTH
