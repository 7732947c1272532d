"""From the runs that were asked about to the answer: which runs can be compared, and what they share."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from collectors.text import excerpt
from spiderops.signatures._extraction import FEWEST_STEPS, extract
from spiderops.signatures._kinds import MARGIN
from spiderops.signatures._types import CannotExtract, Signature, SignatureAnswer, SignatureRun, Span, Trace, Traffic
from spiderops.times import describe_age, from_epoch, iso, parse_time

#: The latest are used. Others still tell when the application ran.
MOST_RUNS = 10
FEWEST_RUNS = 2
#: Of one run. Shorter steps are joined.
MOST_STEPS = 1500

_MOST_STEPS_APART = 5_000_000
_MOST_STRETCH = 1.5
_MOST_OVERLAP = 0.1
_LEAST_KNOWN = 0.8
_LONGEST_SECONDS = 30 * 86400


def parse_runs(text: str, now: datetime) -> list[Span]:
    """`START/END`, with commas or line ends between runs."""
    spans = []
    for run in filter(None, map(str.strip, text.replace("\n", ",").split(","))):
        try:
            if run.count("/") != 1:
                raise ValueError("expected START/END")
            start, end = (parse_time(each, now).timestamp() for each in run.split("/"))
        except ValueError as error:
            raise CannotExtract(f"the run {excerpt(run)}: {error}") from error
        spans.append(Span(start, end))
    return spans


def comparable(spans: Sequence[Span]) -> dict[Span, str]:
    """The latest runs, oldest first, each with the reason why it is left out, if its times give one."""
    if any(not 0 < span.seconds <= _LONGEST_SECONDS for span in spans):
        raise CannotExtract("a run must end after its start, and within 30 days")
    latest = sorted(set(spans), key=lambda span: (span.start, span.label))[-MOST_RUNS:]
    if len(latest) < FEWEST_RUNS:
        raise CannotExtract(f"a signature takes at least {FEWEST_RUNS} finished runs, and there are {len(latest)}")
    usual = max((span.seconds for span in latest), key=lambda one: sum(_is_like(one, span.seconds) for span in latest))
    reasons, busy_until = {}, 0.0
    for span in latest:
        if not _is_like(usual, span.seconds):
            reasons[span] = f"it took {describe_age(span.seconds)}, and most take about {describe_age(usual)}"
        elif busy_until - span.start > _MOST_OVERLAP * span.seconds:
            reasons[span] = "it ran at the same time as another, so both would show the same traffic"
        else:
            reasons[span], busy_until = "", span.end
    return reasons


def surroundings(run: Span) -> Span:
    return Span(run.start - MARGIN * run.seconds, run.end + MARGIN * run.seconds)


def unknown_trace(runs: Sequence[Span], step: float, origin: float = 0) -> Trace:
    """Room for the runs and their surroundings. A step begins at `origin`."""
    around = [surroundings(run) for run in runs]
    start = origin + (min(each.start for each in around) - origin) // step * step
    steps = math.ceil((max(each.end for each in around) - start) / step)
    if steps > _MOST_STEPS_APART:
        raise CannotExtract(f"the runs lie over {_MOST_STEPS_APART:,} steps of {step:g} s apart; leave out the oldest")
    return Trace(start, step, np.full(steps, np.nan))


def answer(traces: Mapping[str, Trace], reasons: Mapping[Span, str], running: Sequence[Span]) -> SignatureAnswer:
    """`reasons` is from `comparable`. `running` has every time at which the application is known to have run."""
    reasons = {span: reason or _lack_of_data(traces, span) for span, reason in reasons.items()}
    used = [span for span, reason in reasons.items() if not reason]
    if len(used) < FEWEST_RUNS:
        span, reason = next((span, reason) for span, reason in reversed(reasons.items()) if reason)
        name = excerpt(span.label) if span.label else f"the run of {_iso(span.start)}"
        raise CannotExtract(f"fewer than {FEWEST_RUNS} runs can be compared; {name} is left out because {reason}")
    traffic, length = [], float(np.median([span.seconds for span in used]))
    for direction, fine in traces.items():
        trace = fine.coarser(math.ceil(length / fine.step / MOST_STEPS))
        signature = extract(trace, used, running)
        rates = [[None if np.isnan(rate) else round(rate) for rate in trace.during(span).tolist()] for span in used]
        traffic.append(Traffic(direction, _summary(signature), signature, trace.step, rates))
    runs = [SignatureRun(each.label, _iso(each.start), _iso(each.end), why) for each, why in reasons.items()]
    return SignatureAnswer(runs, length, traffic)


def amount(count: float) -> str:
    rounded = float(f"{count:.3g}")
    power = max((each for each in range(7) if 1000**each <= rounded), default=0)
    return f"{rounded / 1000**power:g} {('', *'kMGTPE')[power]}B"


def _iso(time: float) -> str:
    return iso(from_epoch(time))


def _is_like(one: float, other: float) -> bool:
    return max(one, other) <= _MOST_STRETCH * min(one, other)


def _lack_of_data(traces: Mapping[str, Trace], span: Span) -> str:
    trace = max(traces.values(), key=lambda each: np.isfinite(each.during(span)).sum())
    if span.seconds < FEWEST_STEPS * trace.step:
        return f"it is shorter than {FEWEST_STEPS} steps of the throughput, which are {describe_age(trace.step)} each"
    if (known := np.isfinite(trace.during(span)).mean()) < _LEAST_KNOWN:
        return f"the throughput is known for only {known:.0%} of it, in steps of {describe_age(trace.step)}"
    return ""


def _summary(signature: Signature | None) -> str:
    if signature is None:
        return "no shared bursts"
    rhythm = f"every {signature.period_seconds:.0f} s" if signature.period_seconds else "with no steady period"
    typical = f"{amount(signature.burst_bytes)} at a peak of {amount(signature.peak_bytes_per_second)}/s"
    if len(signature.bursts) == 1:
        return f"1 burst a run: {typical}"
    return f"{len(signature.bursts)} bursts a run, {rhythm}, typically {typical}"
