"""What all plugins share: their options, their deadline, and the way from findings to an exit code."""

import argparse
import sys
import threading

import nagiosplugin

from nagios_checks.output import EXIT_CODES, plugin_output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

#: From best to worst. nagiosplugin puts UNKNOWN last, where missing data would hide a known fault.
RANKS = ("ok", "unknown", "warning", "critical")
_LEAST_BYTES = 200
# Lets a socket's or a command's own timeout come first, since that one tells more.
_GRACE_SECONDS = 1


class Outcome:
    def __init__(self, status: str, summary: str) -> None:
        self.status, self.summary = status, summary
        self.details: list[str] = []
        #: Details that there was no room for.
        self.left_out = 0
        #: The perfdata. The ranges apply to `problems`, and without that to nothing.
        self.counts: dict[str, int] = {}
        #: Some data is stale or absent, so no range can make this OK.
        self.is_blind = status == "unknown"


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, *, timeout: int, max_bytes: int) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)
        add = self.add_argument
        add("-w", "--warning", type=_range, metavar="RANGE", help="of the number of problems (default: any warns)")
        add("-c", "--critical", type=_range, metavar="RANGE", help="the same (default: any critical problem)")
        add("-t", "--timeout", type=_seconds, default=timeout, help="seconds (default: %(default)s)")
        add("--max-bytes", type=_size, default=max_bytes, metavar="N", help="of output (default: %(default)s)")

    def error(self, message: str) -> "NoReturn":
        """argparse exits 2, which Nagios would take for CRITICAL."""
        _finish("unknown", plugin_output(f"SPIDEROPS UNKNOWN: {message}", "", [self.format_usage()], 1023))

    def exit(self, status: int = 0, message: "str | None" = None) -> "NoReturn":
        """Help is no result, so it must not read as OK."""
        sys.exit(EXIT_CODES["unknown"])


def _range(text: str) -> nagiosplugin.Range:
    try:
        return nagiosplugin.Range(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a range such as 10, 10:, ~:10 or @10:20, not {text!r}") from None


def _seconds(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) <= 3600):
        raise argparse.ArgumentTypeError(f"expected seconds, up to 3600, not {text!r}")
    return float(text)


def _size(text: str) -> int:
    if not (text.isdecimal() and int(text) >= _LEAST_BYTES):
        raise argparse.ArgumentTypeError(f"expected at least {_LEAST_BYTES}, not {text!r}")
    return int(text)


class _Counts(nagiosplugin.Resource):
    def __init__(self, counts: "dict[str, int]") -> None:
        self._counts = counts

    def probe(self) -> "list[nagiosplugin.Metric]":
        return [
            nagiosplugin.Metric(label, count, min=0, context="problems" if label == "problems" else "default")
            for label, count in self._counts.items()
        ]


def run(name: str, probe: "Callable[[], Outcome]", arguments: argparse.Namespace) -> "NoReturn":
    outcome = _in_time(probe, arguments.timeout)
    ranges = nagiosplugin.ScalarContext("problems", arguments.warning, arguments.critical)
    check = nagiosplugin.Check(_Counts(outcome.counts), ranges)
    status, summary = outcome.status, outcome.summary
    if outcome.counts:
        check()
    if "problems" in outcome.counts:
        status = _within_ranges(outcome, str(check.state), arguments)
        if status != outcome.status and check.results["problems"].hint:
            summary = f"{outcome.counts['problems']} problems, against the range for {check.state}: {summary}"
    headline, perfdata = f"{name.upper()} {status.upper()} - {summary}", " ".join(check.perfdata)
    _finish(status, plugin_output(headline, perfdata, outcome.details, arguments.max_bytes, outcome.left_out))


def _within_ranges(outcome: Outcome, by_count: str, arguments: argparse.Namespace) -> str:
    """Each range replaces the check's own judgement at its level only."""
    own = outcome.status
    if own == "critical" and arguments.critical is not None:
        own = "warning"
    if own == "warning" and arguments.warning is not None:
        own = "unknown" if outcome.is_blind else "ok"
    return max(own, by_count, key=RANKS.index)


def _in_time(probe: "Callable[[], Outcome]", timeout: float) -> Outcome:
    """In a thread, since no signal ends a name lookup that hangs."""
    outcomes = [Outcome("critical", f"no result within {timeout:g} s")]

    def work() -> None:
        try:
            outcomes.append(probe())
        except Exception as error:
            # Python would exit 1, which Nagios takes for WARNING.
            outcomes.append(Outcome("unknown", f"the plugin failed: {type(error).__name__}: {error}"))

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(timeout + _GRACE_SECONDS)
    return outcomes[-1]


def _finish(status: str, text: str) -> "NoReturn":
    # As bytes: Nagios and NRPE run plugins in the C locale.
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
    sys.exit(EXIT_CODES[status])
