"""A site that exists only as its log, for measuring correlation."""

import random
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from spiderops.simulator import _console
from spiderops.simulator._layout import Layout, nid
from spiderops.times import from_epoch

LAYOUT = Layout("storms", array_count=8, groups_per_array=16, oss_per_array=4, router_count=8, client_count=512)
_LONGEST_SILENCE = 600


class LogLine(NamedTuple):
    time: float
    host: str
    text: str
    #: The number of the fault that caused it, or -1.
    fault: int


def client_name(client: int) -> str:
    return f"nid{client:05}"


def client_nid(client: int) -> str:
    return f"10.40.{client // 250}.{client % 250 + 1}@o2ib1"


def groups_of(client: int) -> dict[str, str]:
    """Each way of dividing the clients cuts across the others. A quarter of them are idle."""
    job = f"{7000 + client * 37 % 512 // 24}" if client * 37 % 512 < 384 else ""
    return {"router": LAYOUT.routers[client % 8], "cabinet": f"c{client * 11 % 512 // 32}-0", "job": job}


def place_of(client: int) -> tuple[int, int, int]:
    spot = client * 101 % 512
    return spot % 8, spot // 8 % 8, spot // 64


def write_site_file(folder: Path) -> Path:
    rows = ["host,nid,target,array,router,cabinet,job,x,y,z"]
    for host, name in enumerate(LAYOUT.hosts):
        targets = " ".join(target for target, home in zip(LAYOUT.targets, LAYOUT.homes, strict=True) if home == host)
        array = LAYOUT.arrays[host // LAYOUT.oss_per_array] if host < len(LAYOUT.oss) else ""
        rows.append(f"{name},{nid(host)},{targets},{array},,,,,,")
    for client in range(LAYOUT.client_count):
        cells = [client_name(client), client_nid(client), "", "", *groups_of(client).values(), *place_of(client)]
        rows.append(",".join(map(str, cells)))
    (folder / "nodes.csv").write_text("\n".join(rows) + "\n")
    (folder / "site.toml").write_text('[topology]\nnodes_file = "nodes.csv"\ntorus = [8, 8, 8]\n')
    return folder / "site.toml"


def noise(start: float, end: float, chance: random.Random) -> list[LogLine]:
    """What healthy hosts log, with a stray timeout or reconnect about every 20 s."""
    lines, time = [], start
    while (time := time + chance.expovariate(1 / 5)) < end:
        client, at = chance.randrange(LAYOUT.client_count), chance.randrange(len(LAYOUT.targets))
        target, home = LAYOUT.targets[at], LAYOUT.homes[at]
        device, me, server = _console.import_name(target, client), client_name(client), LAYOUT.hosts[home]
        blip = [_console.timed_out(device, nid(home), time), _console.lost(device, target, nid(home))]
        silent = (
            f"haven't heard from client 5c1f-{client:04x} (at {client_nid(client)}) in 227 seconds. I think it's dead"
        )
        choices = {
            (server, f"systemd[1]: Started Session {chance.randrange(9999)} of user root."): 4,
            (me, f"sshd[{chance.randrange(9999)}]: Accepted publickey for root from 10.36.255.9 port 4022"): 3,
            (me, _console.failed(device, "ldlm_enqueue", nid(home), 2)): 3,
            (me, "kernel: Lustre: Mounted atlas1-client"): 1,
            (
                server,
                f"kernel: Lustre: {target}: Connection restored to 5c1f-{client:04x} (at {client_nid(client)})",
            ): 2,
            (server, f"kernel: Lustre: {target}: {silent}"): 1,
            (server, "kernel: EDAC MC0: 1 CE memory read error on DIMM_A1 (channel:0 slot:0)"): 1,
            (me, blip[0]): 3,
            (me, blip[1]): 2,
        }
        host, text = chance.choices(list(choices), list(choices.values()))[0]
        lines.append(LogLine(time, host, text, -1))
        if text == blip[1]:
            lines.append(LogLine(time + chance.uniform(2, 20), me, _console.restored(device, target, nid(home)), -1))
    return lines


def as_collected(lines: list[LogLine], chance: random.Random) -> list[tuple[str, int]]:
    """Each line as a collector writes it, with its fault: rate-limited, and a few seconds out of order."""
    quiet_until: dict[tuple[str, str], float] = defaultdict(float)
    silence: dict[tuple[str, str], float] = defaultdict(float)
    skipped: dict[tuple[str, str], int] = defaultdict(int)
    delays: dict[str, float] = defaultdict(lambda: chance.expovariate(1 / 2))
    arrivals = []
    for line in sorted(lines, key=lambda each: each.time):
        texts = [line.text]
        if found := re.match(r"kernel: (?:Lustre|LNet)\w*: (?:[0-9]+:0:\(\S+\) )?", line.text):
            # Lustre limits each call site. Without a place in the line, its words stand for that.
            site = (
                line.host,
                found[0] if "(" in found[0] else " ".join(re.findall(r"(?<= )[A-Za-z]{4,}", line.text)[1:3]),
            )
            if line.time < quiet_until[site]:
                skipped[site] += 1
                continue
            is_calm = line.time > quiet_until[site] + _LONGEST_SILENCE
            silence[site] = 0.5 if is_calm else min(2 * silence[site], _LONGEST_SILENCE)
            quiet_until[site] = line.time + silence[site]
            if count := skipped.pop(site, 0):
                texts.append(f"{found[0]}Skipped {count} previous similar message{'s' if count > 1 else ''}")
        stamp = from_epoch(line.time).isoformat(timespec="microseconds")
        arrivals += [(line.time + delays[line.host], f"{stamp} {line.host} {text}", line.fault) for text in texts]
    return [(text, fault) for _, text, fault in sorted(arrivals, key=lambda each: each[0])]
