"""Slowdowns in words."""

from collections.abc import Mapping

from spiderops.slowdowns._baselines import Signal


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.995 else ("ms", 1e3) if seconds >= 0.000995 else ("µs", 1e6)
    amount = seconds * scale
    return f"{amount:.0f} {unit}" if amount >= 10 else f"{amount:.2g} {unit}"


def bandwidth(rate: float) -> str:
    return f"{rate / 1e9:,.1f} GB/s" if rate >= 1e9 else f"{rate / 1e6:,.0f} MB/s"


def symptom(signal: Signal, host: str, subject: str, value: float, usual: float | None) -> str:
    if signal == "listing":
        seen = f"listing a directory on {subject} from {host} takes {duration(value)}"
    elif signal == "stat":
        seen = f"a sample of `stat` on {subject} from {host} takes {duration(value)}"
    else:
        seen = f"requests to {host} ({subject}) wait {duration(value)}"
    return f"{seen} ({'no baseline yet' if usual is None else f'usually {duration(usual)}'})"


def doing(rates: Mapping[str, float]) -> str:
    """A job's main operations, such as `9,000 opens and 9,000 closes a second`."""
    names = ("open", "close", "create", "unlink", "getattr", "setattr", "rename", "sync", "read", "write")
    main = sorted(
        (name for name in names if rates[f"{name}_ops"] >= 0.08 * rates["ops"]), key=lambda name: -rates[f"{name}_ops"]
    )
    parts = [f"{rates[f'{name}_ops']:,.0f} {name}s{_size(rates, name)}" for name in main[:3]]
    *first, last = parts or [f"{rates['ops']:,.0f} operations"]
    return f"{', '.join(first)}{' and ' if first else ''}{last} a second"


def _size(rates: Mapping[str, float], name: str) -> str:
    moved, count = rates.get(f"{name}_bytes"), rates[f"{name}_ops"]
    return f" of {moved / count / 1024:,.0f} KiB" if moved and count else ""


def rise(times: float | None) -> str:
    if times is None or times > 100:
        return "before the slowdown it did little or nothing there"
    return f"{times:.1f} times what it did harmlessly before"
