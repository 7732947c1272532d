"""The geometry of the chart of rounds. The template draws it as SVG."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from spiderops.surveys._reports import RoundRow

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 1200, 270, 70, 12, 28
_MAX_ROUNDS = 60
_MAX_LABELS = 10
_MAX_MARKS = 40


def rounds_chart(rows: Sequence[RoundRow]) -> dict[str, Any] | None:
    """A box for each round: its range, its middle half and its median, with a mark for each unit that is not ok."""
    rows = [row for row in rows if row.units][-_MAX_ROUNDS:]
    if not rows:
        return None
    rates = [[unit.mib_s for unit in row.units] for row in rows]
    ticks = _ticks(min(map(min, rates)), max(map(max, rates)))

    def y(rate: float) -> float:
        return round(_TOP + (ticks[-1] - rate) / (ticks[-1] - ticks[0]) * (_HEIGHT - _TOP - _BOTTOM), 1)

    pitch, boxes = (_WIDTH - _LEFT) / len(rows), []
    width = min(44, pitch * 0.6)
    for number, (row, values) in enumerate(zip(rows, rates, strict=True)):
        x = round(_LEFT + pitch * (number + 0.5), 1)
        low, lower, middle, upper, high = map(y, np.quantile(values, (0, 0.25, 0.5, 0.75, 1)).tolist())
        boxes.append(
            {
                "round": row.round,
                "is_labelled": (len(rows) - 1 - number) % math.ceil(len(rows) / _MAX_LABELS) == 0,
                "x": x,
                "left": round(x - width / 2, 1),
                "right": round(x + width / 2, 1),
                "width": round(width, 1),
                "low": low,
                "middle": middle,
                "upper": upper,
                "high": high,
                "height": round(lower - upper, 1),
                "marks": [(unit, y(unit.mib_s)) for unit in row.units[:_MAX_MARKS] if unit.bin != "ok"],
            }
        )
    lines = [(f"{tick:,.10g}", y(tick)) for tick in ticks]
    return {"width": _WIDTH, "height": _HEIGHT, "left": _LEFT, "ticks": lines, "boxes": boxes}


def _ticks(low: float, high: float) -> list[float]:
    rough = max(high - low, high * 0.02) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= rough)
    return [step * number for number in range(max(math.ceil(low / step) - 1, 0), math.floor(high / step) + 2)]
