"""`spiderops correlate` beside SEC with one rule for each kind of message, in lines per second of CPU time.

python -m tests.benchmarks.correlate_speed [LINES]
"""

import random
import re
import resource
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from collectors.logs import Catalogue
from collectors.logs._literals import required_texts
from spiderops.times import from_epoch
from tests.support.processes import COMMAND
from tests.support.storms import storm_lines


def sec_rules():
    """Routine lines are dropped. The others are counted for a minute by kind."""
    for kind in Catalogue().values():
        # SEC is much faster if, like SpiderOps, it tries a pattern only on lines that have its fixed words.
        words = "|".join(map(re.escape, required_texts(kind.pattern))).replace("\\ ", "[ ]")
        # It sees the whole line, where SpiderOps sees the message.
        pattern = re.sub(r"(?<!\[)\^", ": ", kind.pattern).replace("@", "\\@").replace("/", "\\/")
        # Its parser takes brackets in a context for its own.
        test = f'$0 -> ( sub {{ $_[0] =~ ($test{{"{kind.name}"}} ||= pack("H*", "{pattern.encode().hex()}")) }} )'
        head = f"ptype=RegExp\npattern={words}\ncontext={test}\ndesc={kind.name}\n"
        if kind.role in ("routine", "trace"):
            yield f"type=Suppress\n{head}"
        else:
            lines = 1 if kind.role == "cause" else 3
            yield f"type=SingleWithThreshold\n{head}action=write - %s\nwindow=60\nthresh={lines}\n"


def everyday_lines(start):
    """A busy log host: four lines in five are not Lustre's, and a server fails every 200,000 lines."""
    chance = random.Random(1)
    others = (
        "sshd[{0}]: Accepted publickey for root from 10.36.255.9 port {0} ssh2: RSA SHA256:u{0}Zx",
        "systemd[1]: Started Session {0} of user root.",
        "slurmd[{0}]: launch task StepId={0}.0 request from UID:{0} GID:100 HOST:10.40.0.9 PORT:{0}",
        "kernel: audit: type=1130 audit(1780000000.{0}:{0}): pid=1 uid=0 res=success",
    )
    for number, line in enumerate(storm_lines(lambda sent: start + sent / 40, clients=4000)):
        yield line
        stamp = from_epoch(start + number / 40).isoformat(timespec="microseconds")
        yield from (f"{stamp} nid{chance.randrange(4000):05} {x.format(chance.randrange(60000))}\n" for x in others)


def seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert output
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(count=300_000):
    start = 1_780_000_000
    logs = {"everyday": everyday_lines(start), "storm": storm_lines(lambda sent: start + sent / 2000)}
    with tempfile.TemporaryDirectory() as folder:
        rules, log = Path(folder, "rules.sec"), Path(folder, "messages")
        rules.write_text("\n".join(sec_rules()))
        subprocess.run(["sec", f"--conf={rules}", "--testonly"], check=True)
        print(f"SEC accepts its {len(Catalogue())} rules")
        for name, lines in logs.items():
            with log.open("w") as file:
                file.writelines(islice(lines, count))
            ours = count / seconds(*COMMAND, "correlate", "--json", log)
            theirs = count / seconds("sec", f"--conf={rules}", f"--input={log}", "--notail", "--debug=1")
            print(f"{name}: {ours:,.0f} lines/s, SEC {theirs:,.0f}: {ours / theirs:.1f} times")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
