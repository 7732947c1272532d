"""A storm over TCP into the whole product: whether all is stored, in how much memory, and how soon it is an incident.

python -m tests.benchmarks.syslog [LINES_PER_SECOND] [SECONDS]
"""

import re
import socket
import sys
import tempfile
import threading
import time
from itertools import islice
from pathlib import Path

from spiderops.cli._product import free_port
from tests.support.processes import Product, eventually
from tests.support.storms import storm_lines


def send(port, rate, seconds):
    lines, start = storm_lines(lambda _: time.time()), time.monotonic()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for tick in range(10 * seconds):
            time.sleep(max(0, start + tick / 10 - time.monotonic()))
            connection.sendall("".join(islice(lines, rate // 10)).encode())
    print(f"sent {rate * seconds:,} lines in {time.monotonic() - start:.1f} s")


def main(rate=20_000, seconds=60):
    with tempfile.TemporaryDirectory() as folder:
        port, config = free_port(), Path(folder, "site.toml")
        config.write_text(f"[syslog]\nport = {port}\n")
        Path(folder).chmod(0o755)
        with Product(Path(folder, "state"), "up", "--config", config) as product:
            sender, start = threading.Thread(target=send, args=(port, rate, seconds)), time.monotonic()
            sender.start()
            eventually(lambda: product.api("incidents")["count"])
            print(f"the incident appeared after {time.monotonic() - start:.1f} s")
            sender.join()
            eventually(lambda: product.api("logs/intake")["lines"] == rate * seconds, timeout=300)
            print(f"all were stored after {time.monotonic() - start:.1f} s")
            eventually(lambda: sum(x["event_count"] for x in product.api("incidents")["items"]) >= rate * seconds, 300)
            print(f"all were correlated after {time.monotonic() - start:.1f} s")
            for part in ("receiver", "worker"):
                peak = re.search(r"VmHWM:\s+([0-9]+)", Path(f"/proc/{product.pid(part)}/status").read_text())[1]
                print(f"the {part} peaked at {int(peak) / 1024:.0f} MiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
