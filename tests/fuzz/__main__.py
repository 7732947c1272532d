"""`python -m tests.fuzz [TARGET...]`: fuzz the readers with atheris, one after another. Exits 1 on a finding."""

import argparse
import contextlib
import io
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

from tests.fuzz.mutations import mutate, stretch

with contextlib.redirect_stderr(io.StringIO()), atheris.instrument_imports(include=["collectors", "spiderops"]):
    from tests.fuzz.targets import targets

CAPTURES = Path(__file__).parents[3] / "shared" / "captures"
MAX_INPUT_BYTES = 2**13
#: Of CPU time for one input, so that a busy machine raises no false alarm.
HANG_SECONDS = 2
RUN_BYTES = 40_000
MAX_GROWTH_BYTES = 512 * 2**20


class Hang(BaseException):
    pass


class Run:
    """Goes on after a finding, and keeps one input for each place that fails."""

    def __init__(self, name, target, seconds, folder):
        self.name, self.target, self.seconds, self.folder = name, target, seconds, folder
        self.inputs, self.places, self.stretching_seconds = 0, set(), 0.0

    def start(self, real_seeds):
        corpus = self.folder / "corpus" / self.name
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate([*self.target.seeds, *filter(self.target.recognises, real_seeds)]):
            (corpus / f"seed-{number}").write_text(seed)
        signal.signal(signal.SIGVTALRM, self._interrupt)
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + MAX_GROWTH_BYTES,) * 2)
        options = [f"-max_len={MAX_INPUT_BYTES}", "-len_control=0", "-verbosity=0", "-rss_limit_mb=0"]
        options += ["-entropic_scale_per_exec_time=1", f"-artifact_prefix={self.folder}/{self.name}-"]
        atheris.Setup(["fuzz", str(corpus), *options], self._step, custom_mutator=self._mutate)
        atheris.Fuzz()

    @staticmethod
    def _interrupt(*_):
        raise Hang

    @staticmethod
    def _mutate(data, max_size, seed):
        chance = random.Random(seed)
        if chance.random() < 0.3:
            return atheris.Mutate(data, min(len(data) + 100, max_size))
        return mutate(data, chance)[:max_size]

    def _step(self, data):
        self._try(data)
        # Long inputs get a share of the time, and stay out of the corpus, which they would slow down.
        if self.stretching_seconds < (start := time.process_time()) / 2:
            short, long = (stretch(data, random.Random(self.inputs), size) for size in (RUN_BYTES // 4, RUN_BYTES))
            if self._try(short):
                # Four times the input may take eight times as long. Work that grows with its square takes sixteen.
                self._try(long, max(HANG_SECONDS / 4, 8 * (time.process_time() - start)))
            self.stretching_seconds += time.process_time() - start
        if time.process_time() > self.seconds:
            print(f"{self.name}: {self.inputs:,} inputs in {time.process_time():.0f} s of CPU time", flush=True)
            # libFuzzer has no other way out.
            os._exit(bool(self.places))

    def _try(self, data, seconds=HANG_SECONDS):
        self.inputs += 1
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            self.target.run(data)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except (Exception, Hang) as error:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            self._keep(data, error)
            return False
        return True

    def _keep(self, data, error):
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if "/collectors/" in each.filename or "/spiderops/" in each.filename]
        frame = (own or frames)[-1]
        place = f"{type(error).__name__} at {os.path.relpath(frame.filename)}:{frame.lineno}"
        if place not in self.places:
            self.places.add(place)
            path = self.folder / f"{self.name}-{len(self.places)}"
            path.write_bytes(data)
            print(f"FOUND {path}: {place}: {str(error)[:100]!a}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help="default: all")
    parser.add_argument("--seconds", type=float, default=20, help="of CPU time for each target (default: 20)")
    parser.add_argument("--folder", type=Path, help="for findings, and the corpus that a later run goes on from")
    arguments = parser.parse_args()
    folder = arguments.folder or Path(tempfile.mkdtemp(prefix="spiderops-fuzz-"))
    folder.mkdir(exist_ok=True)
    known = targets(folder)
    if set(arguments.names) - known.keys():
        parser.error(f"the targets are {', '.join(known)}")
    files = [each for each in sorted(CAPTURES.rglob("*")) if each.is_file() and each.suffix != ".md"]
    real_seeds = [each.read_text(errors="replace") for each in files if each.stat().st_size <= MAX_INPUT_BYTES]
    failed = []
    for name in arguments.names or known:
        # libFuzzer runs once in a process.
        if not (child := os.fork()):
            os.dup2(os.open(folder / "libfuzzer.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), sys.stderr.fileno())
            Run(name, known[name], arguments.seconds, folder).start(real_seeds)
        if os.waitpid(child, 0)[1]:
            failed.append(name)
    print(f"Failed: {', '.join(failed)}; see {folder}" if failed else "Nothing found.")
    return bool(failed)


sys.exit(main())
