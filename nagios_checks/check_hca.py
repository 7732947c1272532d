"""`check_spiderops_hca`: the state, rate and error counters of this server's InfiniBand ports."""

import time
from typing import Any

from collectors.infiniband.sysfs import INFINIBAND
from collectors.records import Record
from nagios_checks._server import Survey, names, number, run_survey, server_parser

__all__ = ["main"]

#: Growth in an hour, as in the rule `link-errors`.
_LIMITS = {
    "symbol_errors": 120,
    "link_recoveries": 10,
    "link_downs": 2,
    "transmit_discards": 360_000,
    "receive_errors": 100,
    "link_integrity_errors": 0,
    "buffer_overruns": 0,
}
_HOUR = 3600
_SAMPLE_SECONDS = 60


def main(argv: list[str] | None = None) -> None:
    parser = server_parser("hca", "Check this server's InfiniBand ports.", state=True)
    text = "a port that must be up, such as mlx5_0/1; may be repeated (default: those that were ever seen up)"
    parser.add_argument("--port", action="append", default=[], metavar="DEVICE/N", help=text)
    run_survey("hca", "ports", _judge, parser.parse_args(argv))


def _judge(survey: Survey) -> None:
    ports = {f"{each.id['device']}/{each.id['port']}": each for each in survey.read(INFINIBAND)}
    with survey.memory() as memory:
        # A port that was never cabled stays down for ever. One in INIT has a cable, but no subnet manager.
        linked = [name for name, port in ports.items() if port.values.get("state") in ("ACTIVE", "INIT", "ARMED")]
        expected = survey.arguments.port or sorted({*memory, *linked}) or sorted(ports)
        for name in expected:
            survey.checked += 1
            if name not in ports:
                if survey.is_whole:
                    survey.found("critical", f"port {name} is gone")
            elif _is_up(survey, name, ports[name]):
                past = memory.setdefault(name, {"best": 0, "samples": []})
                _judge_rate(survey, name, ports[name], past)
                _judge_errors(survey, name, ports[name], past)


def _is_up(survey: Survey, name: str, port: Record) -> bool:
    state = port.values.get("state")
    if state is None:
        survey.found("unknown", f"port {name} does not tell its state")
    elif state != "ACTIVE":
        survey.found("critical", f"port {name} is {state} ({port.values.get('physical_state', 'link unknown')})")
    return state == "ACTIVE"


def _judge_rate(survey: Survey, name: str, port: Record, past: dict[str, Any]) -> None:
    if rate := number(port.values.get("rate_bytes_per_second")):
        past["best"] = max(past["best"], rate)
        if rate < past["best"]:
            had = f"{past['best'] * 8 / 1e9:g} Gb/sec"
            survey.found("warning", f"port {name} runs at {port.values['rate']}, but had {had}")


def _judge_errors(survey: Survey, name: str, port: Record, past: dict[str, Any]) -> None:
    now = time.time()
    counts = {key: count for key in _LIMITS if (count := number(port.values.get(key))) is not None}
    # A sample from before a reset, or from before the clock was set back, is no baseline.
    samples = [
        (then, old)
        for then, old in past["samples"]
        if then <= now and all(count >= old.get(key, 0) for key, count in counts.items())
    ]
    samples = [each for each in samples if each[0] >= now - _HOUR] or samples[-1:]
    if samples:
        then, old = samples[0]
        hours = max(1, (now - then) / _HOUR)
        growth = {key: (count - old[key]) / hours for key, count in counts.items() if key in old}
        if grown := [f"{each:.0f} {key.replace('_', ' ')}" for key, each in growth.items() if each > _LIMITS[key]]:
            survey.found("warning", f"port {name} had {', '.join(grown)} in the last hour")
    if not samples or now - samples[-1][0] >= _SAMPLE_SECONDS:
        samples.append((now, counts))
    past["samples"] = samples
    if stopped := [each.replace("_", " ") for each in names(port.values.get("saturated")) if each in _LIMITS]:
        survey.found("warning", f"port {name} can count no more {', '.join(stopped)}; clear it with perfquery -R")


if __name__ == "__main__":
    main()
