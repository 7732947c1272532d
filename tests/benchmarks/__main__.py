"""`python -m tests.benchmarks [NAME...]` runs every benchmark, or those named, one after another."""

import resource
import subprocess
import sys
import time
from pathlib import Path


def main():
    commands = {}
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        if 'if __name__ == "__main__"' in (text := file.read_text()):
            commands[file.stem] = [f"tests.benchmarks.{file.stem}"]
        elif "\ndef test_" in text:
            commands[file.stem] = ["pytest", "-qs", str(file)]
    names = list(commands)
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"no benchmark is named {min(unknown)}; there are {', '.join(names)}")
    failed = []
    for name in sys.argv[1:] or names:
        print(f"\n== {name}", flush=True)
        began, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        if subprocess.run([sys.executable, "-u", "-m", *commands[name]]).returncode:
            failed.append(name)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"== {name} took {time.monotonic() - began:.0f} s, and {cpu:.0f} s of CPU", flush=True)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
