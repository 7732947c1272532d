"""The geometry of the signature and of each run, on one axis of time. The template draws them as SVG."""

from itertools import groupby
from typing import Any

from spiderops.signatures._types import SignatureAnswer, Traffic

#: The size of a strip, which the page stretches.
_WIDTH, _HEIGHT = 1000, 100
_TICK_SECONDS = (10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 6 * 3600, 86400, 5 * 86400)
_MOST_TICKS = 6


def strips(answer: SignatureAnswer, traffic: Traffic) -> dict[str, Any]:
    bursts = traffic.signature.bursts if traffic.signature else []
    rates = [rate for run in traffic.bytes_per_second for rate in run if rate is not None]
    top, highest_peak = max([1, *rates]), max([1, *(burst.peak_bytes_per_second for burst in bursts)])
    longest = max(map(len, traffic.bytes_per_second)) * traffic.step_seconds

    def x(seconds: float) -> str:
        return f"{seconds / longest * _WIDTH:.1f}"

    def y(rate: float) -> str:
        return f"{_HEIGHT * (1 - rate / top):.1f}"

    def outline(run: list[float | None]) -> str:
        """A shape for each stretch that is known."""
        shapes, step = [], traffic.step_seconds
        for is_known, group in groupby(enumerate(run), lambda each: each[1] is not None):
            if is_known and (steps := list(group)):
                tops = "".join(f"V{y(rate or 0)}H{x((at + 1) * step)}" for at, rate in steps)
                shapes.append(f"M{x(steps[0][0] * step)} {_HEIGHT}{tops}V{_HEIGHT}")
        return "".join(shapes)

    used = [run for run in answer.runs if not run.left_out]
    runs = [
        {
            "run": run,
            "outline": outline(traffic.bytes_per_second[at]),
            "seen": [(x(start), x(burst.seconds)) for burst in bursts if (start := burst.seen_at[at]) is not None],
        }
        for at, run in enumerate(used)
    ]
    bars = [
        {
            "burst": burst,
            "sightings": sum(start is not None for start in burst.seen_at),
            "x": x(burst.offset_seconds),
            "y": y(burst.peak_bytes_per_second / highest_peak * top),
            "width": x(burst.seconds),
        }
        for burst in bursts
    ]
    tick = next((each for each in _TICK_SECONDS if longest / each <= _MOST_TICKS), _TICK_SECONDS[-1])
    ticks = [(f"{100 * at / longest:.1f}%", _duration(at)) for at in range(0, int(0.92 * longest), tick)]
    return {"top": top, "highest_peak": highest_peak, "runs": runs, "bars": bars, "ticks": ticks}


def _duration(seconds: int) -> str:
    size, unit = next(each for each in ((3600, "h"), (60, "min"), (1, "s")) if seconds % each[0] == 0)
    return f"{seconds // size} {unit}" if seconds else "start"
