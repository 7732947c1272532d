"""`spiderops doctor`, `init` and `push-script`. None needs a database."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from spiderops.cli._console import AddCommand, CommandError, UsageError, aligned, printable, say, warn

if TYPE_CHECKING:
    from spiderops.polling.doctor import Cost, Finding, Visit
    from spiderops.site import Site

_SSH_FILES = ("key_file", "known_hosts", "config_file")


def declare(add: AddCommand) -> None:
    doctor = add("doctor", "_doctor:doctor", "try every source, and say what is missing and what each costs")
    doctor.add_argument("nodes", nargs="?", metavar="NODESET", help="default: all servers and arrays")
    instead = doctor.add_mutually_exclusive_group()
    instead.add_argument("--json", action="store_true", help="print JSON instead of text")
    instead.add_argument("--sudoers", action="store_true", help="print the sudoers lines that the servers need")
    instead.add_argument("--forced-command", action="store_true", help="print a script that confines the SSH key")

    push = add("push-script", "_doctor:push_script", "print the script for servers that push their data")
    push.add_argument("nodes", nargs="?", metavar="NODESET", help='default: those with transport = "push"')
    push.add_argument("--url", default="", help="where the servers reach SpiderOps (default: it can only --save)")
    for command in (doctor, push):
        command.add_argument(
            "--config", type=Path, metavar="FILE", help="the site file (default: SPIDEROPS_CONFIG, or this machine)"
        )

    init = add("init", "_doctor:init", "probe some servers, and draft a site file for them")
    init.add_argument("nodes", metavar="NODESET", help="such as oss[001-288],mds[1-2]")
    init.add_argument("--output", default="site.toml", metavar="FILE", help="or - to print it (default: site.toml)")
    init.add_argument("--user", metavar="NAME", help="this and the next five are the keys of [ssh]")
    init.add_argument("--port", type=int, metavar="N")
    for name in _SSH_FILES:
        init.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="FILE")
    init.add_argument("--sudo", action="store_true")


def doctor(arguments: Namespace) -> int:
    from spiderops.polling import doctor
    from spiderops.tuning import allow_many_files

    site = _chosen_site(arguments)
    allow_many_files()
    if arguments.forced_command:
        if not any(group.transport == "ssh" for group in site.servers):
            raise UsageError("none of these nodes is a server that is polled over SSH")
        print(doctor.forced_command(site), end="")
        say(f"The key's line in authorized_keys:\n{doctor.authorized_keys_line(site)}")
    elif arguments.sudoers:
        visits = doctor.survey_site(site)
        text, gaps = doctor.sudoers(visits)
        for gap in gaps:
            warn(gap)
        if not any(visit.survey for visit in visits):
            raise CommandError("no server could be asked for its programs; `spiderops doctor` says why")
        print(text, end="")
    else:
        visits = doctor.try_site(site)
        found, costs = doctor.findings(visits), doctor.costs(visits)
        if arguments.json:
            parts = {"findings": list(map(asdict, found)), "costs": list(map(asdict, costs))}
            print(json.dumps(parts | {"trials": list(_trials(visits))}, indent=2))
        else:
            print("\n".join(map(printable, [*_finding_lines(found), *_cost_lines(costs), "", _total(visits)])))
    return 0


def push_script(arguments: Namespace) -> int:
    from collectors.push import push_script

    site, url = _chosen_site(arguments), arguments.url
    if url:
        _check_url(url)
    pushing = [group for group in site.servers if group.transport == "push" and not arguments.nodes]
    groups = pushing or site.servers
    uses_sudo = {site.ssh_for(group).sudo for group in groups}
    if len(uses_sudo) != 1:
        raise UsageError("expected servers that all have the same `sudo`; give a NODESET")
    if url and any(group.transport != "push" for group in groups):
        warn('SpiderOps takes pushes only from servers with transport = "push"')
    if len({group.probe.model_dump_json() for group in groups if group.probe}) > 1:
        raise UsageError("expected servers that all have the same `probe`; give a NODESET")
    sources = list({name: group.source(name) for group in groups for name in group.sources}.values())
    print(push_script(sources, sudo=uses_sudo.pop(), timeout=site.polling.timeout, url=url), end="")
    return 0


def init(arguments: Namespace) -> int:
    from pydantic import ValidationError

    from spiderops.polling import doctor
    from spiderops.site import Site

    exists = f"{arguments.output} exists, and is left as it is; choose another --output"
    if arguments.output != "-" and os.path.lexists(arguments.output):
        raise UsageError(exists)
    ssh = {name: value for name in ("user", "port", "sudo") if (value := getattr(arguments, name))}
    ssh |= {name: str(file.expanduser().absolute()) for name in _SSH_FILES if (file := getattr(arguments, name))}
    try:
        site = Site.model_validate({"ssh": ssh, "servers": [{"nodes": arguments.nodes}], "polling": {"ping": False}})
    except ValidationError as error:
        detail = error.errors()[0]
        raise UsageError(f"{detail['loc'][-1]}: {detail['msg'].removeprefix('Value error, ')}") from None
    visits = doctor.try_site(site)
    text = doctor.draft_site_file(visits, ssh)
    if arguments.output == "-":
        print(text, end="")
    else:
        try:
            with open(arguments.output, "x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise UsageError(f"cannot write {arguments.output}: {error.strerror}") from error
        say(f"wrote {arguments.output}; next, run `spiderops doctor --config {arguments.output}`")
    if unreached := sum(not visit.survey for visit in visits):
        warn(f"{unreached} of {len(visits)} nodes were not reached; the draft says why")
    return 0


def _chosen_site(arguments: Namespace) -> "Site":
    from spiderops.nodesets import expand
    from spiderops.polling.doctor import only_nodes
    from spiderops.site import SITE_FILE_VARIABLE, SiteError, load_site

    path = arguments.config or os.environ.get(SITE_FILE_VARIABLE)
    try:
        site = load_site(Path(path) if path else None)
        return site if arguments.nodes is None else only_nodes(site, expand(arguments.nodes))
    except SiteError as error:
        raise UsageError(str(error)) from error
    except ValueError as error:
        raise UsageError(str(error) if path else f"{error}; name one with --config") from error


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise UsageError("--url: expected an address such as https://spiderops.example.org")
    if parts.scheme == "http" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        warn("over http, the token crosses the network unencrypted")


def _finding_lines(findings: "list[Finding]") -> Iterator[str]:
    for each in findings:
        sources = f" ({', '.join(each.sources)})" if each.sources else ""
        yield f"{each.level.upper():<8} {each.nodes}{sources}{': ' if each.nodes else ''}{each.message}"
        if each.fix:
            yield f"{'':<8}   {each.fix}"


def _cost_lines(costs: "list[Cost]") -> Iterator[str]:
    rows = [("Cost of one poll", "Nodes", "Every", "CPU", "Wall", "Median", "Reply", "Duty", "Slowest")] + [
        (
            each.source,
            str(each.nodes),
            f"{each.interval_seconds:g} s",
            "-" if each.cpu_seconds is None else f"{each.cpu_seconds:.2f} s",
            f"{each.wall_seconds:.2f} s",
            f"{each.median_wall_seconds:.2f} s",
            "-" if each.reply_bytes is None else f"{each.reply_bytes / 1000:,.1f} kB",
            f"{each.duty_cycle:.2%}",
            each.slowest_node,
        )
        for each in costs
    ]
    if costs:
        yield ""
        yield from aligned(rows, text_columns=1)


def _total(visits: "list[Visit]") -> str:
    tried = [trial for visit in visits for trial in visit.trials if not trial.skipped]
    unreached, failed = sum(bool(visit.error) for visit in visits), sum(bool(trial.error) for trial in tried)
    return f"Nodes: {len(visits)}, of which not reached: {unreached}. Sources tried: {len(tried)}, failed: {failed}."


def _trials(visits: "list[Visit]") -> Iterator[dict[str, Any]]:
    for visit in visits:
        if visit.error:
            yield {"node": visit.node, "source": None, "error": visit.error}
        for trial in visit.trials:
            names = ("source", "error", "skipped", "wall_seconds", "cpu_seconds", "reply_bytes")
            warnings = [str(notice) for notice in trial.report.notices[:20]]
            yield {"node": visit.node} | {name: getattr(trial, name) for name in names} | {"warnings": warnings}
