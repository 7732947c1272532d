"""fio's JSON, from releases 2 and 3."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from collectors.benchmarks._names import is_local, is_target, name_from_file
from collectors.benchmarks._results import (
    MIB,
    Benchmark,
    Result,
    epoch_time,
    json_documents,
    label,
    mapping,
    mappings,
    number,
    printed_time,
    same_size,
)
from collectors.text import excerpt

SIGN = re.compile(r'"fio version"\s*:|"jobname"\s*:')

_WAYS = ("read", "write", "trim", "mixed")
_MIXED = ("rw", "readwrite", "randrw", "trimwrite", "randtrimwrite")
_WHOLE_DISK = re.compile(r"(/dev/)?(sd[a-z]+|nvme\d+n\d+)")
_SYNONYMS = {"readwrite": "rw", "blocksize": "bs"}
# These bound what each job of a run costs. fio has about 300 options.
_MAX_MESSAGES, _MAX_OPTIONS, _MAX_VALUE = 200, 500, 4096


class _Run:
    """What the jobs of one document share."""

    def __init__(self, document: dict[str, Any], line: int, before: str) -> None:
        self.line, self.options = line, _options(document.get("global options"))
        self.messages = [each[:_MAX_VALUE] for each in before.split("\n") if each.startswith("fio:")][:_MAX_MESSAGES]
        self.disks = dict.fromkeys(str(each.get("name")) for each in mappings(document.get("disk_util")))
        self.has_one_job = len(mappings(document.get("jobs"))) == 1


def _options(given: object) -> dict[str, str]:
    some = islice(mapping(given).items(), _MAX_OPTIONS)
    return {_SYNONYMS.get(name, name): str(value)[:_MAX_VALUE] for name, value in some}


def parse(text: str, benchmark: Benchmark) -> None:
    for line, before, document in json_documents(text, benchmark):
        time = epoch_time(document.get("timestamp")) or printed_time(str(document.get("time")))
        run = _Run(document, line, before)
        # Jobs of one group run together, so what they do to one device adds up.
        totals: dict[tuple[str, str, str], Result] = {}
        failures: dict[tuple[str, str], Result] = {}
        for job in mappings(document.get("jobs") or document.get("client_stats")):
            if job.get("jobname") == "All clients":
                continue
            for result in _results(job, run, benchmark):
                group = str(job.get("groupid"))
                if result.error:
                    failures.setdefault((group, result.name), result)
                elif earlier := totals.get((group, result.name, result.test)):
                    total = (earlier.mib_s or 0) + (result.mib_s or 0)
                    totals[group, result.name, result.test] = replace(earlier, mib_s=total)
                else:
                    totals[group, result.name, result.test] = result
        # The rest of a group that lost a job would pass for a slow drive.
        for result in (*(each for key, each in totals.items() if key[:2] not in failures), *failures.values()):
            benchmark.add(replace(result, time=time))
        if run.messages and not failures:
            benchmark.warn(None, f"fio said {excerpt(run.messages[0])}")


def _results(job: dict[str, Any], run: _Run, benchmark: Benchmark) -> Iterator[Result]:
    options = run.options | _options(job.get("job options"))
    unit = _unit(job, options, run, benchmark)
    rates = {way: rate for way in _WAYS if (rate := _rate(mapping(job.get(way))))}
    if number(job.get("error")) or not rates:
        way = next(iter(rates), "")
        yield replace(unit, test=_test(job, options, way, unit.name), error=_reason(job, unit.name, run.messages))
        return
    for way, rate in rates.items():
        pattern = options.get("rw", "read" if options and way == "read" else "")
        operation = way if pattern == way and way in ("read", "write") else ""
        yield replace(unit, test=_test(job, options, way, unit.name), mib_s=rate, operation=operation)


def _rate(block: dict[str, Any]) -> float:
    """An unused direction is all zeros."""
    return (number(block.get("bw_bytes")) or (number(block.get("bw")) or 0) * 1024) / MIB


def _unit(job: dict[str, Any], options: dict[str, str], run: _Run, benchmark: Benchmark) -> Result:
    disks, line = run.disks, run.line
    job_name, folder, targets = str(job.get("jobname", "")), options.get("directory", ""), 1
    if device := options.get("filename"):
        device, targets = str(PurePosixPath(folder, device)), len(re.split(r"(?<!\\):", device))
    elif is_target(job_name) or job_name in disks or (not options and len(disks) > 1):
        device = job_name
    else:
        device = folder or (next(iter(disks)) if len(disks) == 1 else name_from_file(benchmark.file))
    layer = "block" if device.startswith("/dev/") else "client" if folder or "filename" in options else ""
    is_one_entry = run.has_one_job and "group_reporting" in options
    if is_one_entry and len(disks) > 1 and all(_WHOLE_DISK.fullmatch(each) for each in (device, *disks)):
        device, targets = "+".join(disks), len(disks)
        benchmark.warn(line, f"group_reporting gave one figure for {targets} drives, so they cannot be told apart")
    host = job.get("hostname")
    name = f"{host}:{device}" if host else device
    return Result(name, "", None, line, layer=layer, targets=targets, is_local=not host and is_local(device))


def _test(job: dict[str, Any], options: dict[str, str], way: str, unit: str) -> str:
    if not options:
        # Old releases print no settings, so the job's name has to stand for them.
        name = str(job.get("jobname", ""))
        return label("fio", way, job="" if name == unit else name)
    pattern = options.get("rw", way or "read")
    is_mixed = pattern.partition(":")[0] in _MIXED
    reads = options.get("rwmixread") or f"{100 - (number(options.get('rwmixwrite')) or 50):g}"
    direct = options.get("direct", "0") != "0" or options.get("buffered") == "0"
    return label(
        "fio",
        pattern,
        way if is_mixed or way not in pattern else "",
        bs=same_size(options.get("bssplit") or options.get("bsrange") or options.get("bs", "4k")),
        depth=options.get("iodepth", "1"),
        jobs=options.get("numjobs", "1"),
        reads=is_mixed and f"{reads}%",
        engine=options.get("ioengine"),
        buffered=not direct and "yes",
        **{name: options.get(name) for name in ("sync", "fsync", "fdatasync") if options.get(name) != "0"},
    )


def _reason(job: dict[str, Any], unit: str, messages: list[str]) -> str:
    code = int(number(job.get("error")) or 0)
    meaning = f" ({os.strerror(code)})" if 0 < code < 134 else ""
    own = [each for each in messages if unit in each and re.search(rf"{re.escape(unit)}\b", each)]
    # A job that never started has no code, and then a message that names no file is the only clue.
    said = (own if code else own or messages)[:1]
    return "; ".join([f"error {code}{meaning}" if code else "moved no data", *said])
