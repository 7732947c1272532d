"""`spiderops survey`. This is imported for every command, so heavy imports belong inside the handler."""

import io
import json
import sys
from argparse import ArgumentTypeError, Namespace
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spiderops.cli._console import AddCommand, UsageError, aligned, printable, warn

if TYPE_CHECKING:
    from spiderops.surveys.bins import Failure, Spread, Unit

_ACCEPTANCE_LIMIT, _PRODUCTION_LIMIT = 0.05, 0.075


def declare(add: AddCommand) -> None:
    command = add("survey", "_survey:survey", "bin RAID groups and OSTs by benchmark results; needs no database")
    command.add_argument("paths", nargs="+", type=Path, metavar="FILE", help="benchmark output, CSV, or a folder")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.add_argument(
        "--acceptance-limit", type=_limit, metavar="SHARE", help="the largest shortfall that is ok (default: 5%%)"
    )
    command.add_argument(
        "--production-limit", type=_limit, metavar="SHARE", help="above this a unit is slow (default: 7.5%%)"
    )
    command.add_argument(
        "--name-by",
        choices=("auto", "device", "file", "folder"),
        default="auto",
        help="what names a unit: the device in the output, the file or its folder (default: auto)",
    )


def _limit(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value < 1:
        raise ArgumentTypeError(f"expected a share such as 0.05 or 5%, not {text!r}")
    return value


def _limits(acceptance: float | None, production: float | None) -> tuple[float, float]:
    """A limit that was not given makes way for one that was."""
    if acceptance is None:
        acceptance = _ACCEPTANCE_LIMIT if production is None else min(_ACCEPTANCE_LIMIT, production)
    if production is None:
        production = max(_PRODUCTION_LIMIT, acceptance)
    if acceptance > production:
        raise UsageError("--acceptance-limit must be at most --production-limit")
    return acceptance, production


def survey(arguments: Namespace) -> int:
    from dataclasses import asdict

    from collectors.benchmarks import name_by, tell_apart
    from collectors.captures import read_benchmarks
    from spiderops.cli._parse import Input
    from spiderops.surveys.bins import bin_units, failures, spread

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may hold what this terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    limits = _limits(arguments.acceptance_limit, arguments.production_limit)
    found = Input(arguments.paths, read_benchmarks)
    benchmarks = [name_by(each.benchmark, arguments.name_by) for each in found if each.benchmark]
    if not benchmarks:
        raise UsageError("found no benchmark results")
    results, warnings = tell_apart([result for each in benchmarks for result in each.results])
    for message in warnings:
        warn(message)
    rounds = defaultdict(list)
    for result in results:
        rounds[result.round].append(result)
    output: dict[str, list[dict[str, Any]]] = {"units": [], "failed": [], "tests": []}
    for name, members in rounds.items():
        units, failed = bin_units(members, *limits), failures(members)
        if arguments.json:
            for key, rows in (("units", units), ("failed", failed), ("tests", spread(units))):
                output[key] += [asdict(row) | ({"round": name} if name else {}) for row in rows]
        else:
            _print_round(name, units, spread(units), failed)
    if arguments.json:
        print(json.dumps(output | {"acceptance_limit": limits[0], "production_limit": limits[1]}))
    else:
        print(f"ok: up to {limits[0] * 100:g}% short. watch: up to {limits[1] * 100:g}%. slow: more.")
    return found.status


def _print_round(name: str, units: "list[Unit]", spreads: "list[Spread]", failed: "list[Failure]") -> None:
    prefix = f"Round {name}: " if name else ""
    rows = defaultdict(list)
    for unit in units:
        figures = f"{unit.mib_s:,.2f}", f"{unit.below_fastest:.2%}", f"{unit.below_mean:.2%}", str(unit.repeats)
        rows[unit.test].append((unit.bin, unit.name, unit.ssu or "-", *figures))
    for test in spreads:
        print(printable(prefix + test.test))
        _print_rows([("BIN", "UNIT", "SSU", "MiB/s", "BELOW FASTEST", "BELOW MEAN", "RUNS"), *rows[test.test]], 3)
        if test.cv is None:
            print("  No other unit had this test, so there is nothing to compare.\n")
        else:
            counts = f"{test.ok} ok, {test.watch} watch, {test.slow} slow"
            print(f"  {counts}; mean {test.mean_mib_s:,.2f} MiB/s, CV {test.cv:.1%}, imbalance {test.imbalance:.2f}\n")
    if failed:
        print(printable(f"{prefix}Failed runs"))
        lines = [(each.name, each.test, f"{each.file}:{each.line}", each.reason) for each in failed]
        _print_rows([("UNIT", "TEST", "WHERE", "REASON"), *lines], 4)
        print()


def _print_rows(rows: Sequence[Sequence[str]], text_columns: int) -> None:
    print("\n".join(f"  {line}" for line in aligned(rows, text_columns)))
