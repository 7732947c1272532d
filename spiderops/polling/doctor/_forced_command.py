"""A script for `command=` in authorized_keys, with which SpiderOps' key can run the site's sources and no more."""

import contextlib
import shlex
from pathlib import Path

from collectors.reachability import PROBE
from collectors.registry import SERVER_SOURCES
from collectors.transports.guard import REFUSAL, REFUSED, guarded, label
from spiderops.polling.doctor._survey import LISTING_LOCK, TIMED, TIMES_MARK, survey_command
from spiderops.site import Site

_PATH = "/usr/local/libexec/spiderops-forced-command"
_HEAD = f"""\
#!/bin/sh
# Made by `spiderops doctor --forced-command`. Install it as {_PATH},
# writable only by root, and make this the key's line in the account's authorized_keys:
#
# @LINE@
#
# Nothing that the client sends is run: a request only picks one of the commands below, by that command's digest.
# Make this script anew after an upgrade of SpiderOps, or a change of `sources`, `probe` or `sudo` in the site file.

run() {{
    case ${{SSH_ORIGINAL_COMMAND-}} in"""
_TAIL = f"""\
    *)
        echo {shlex.quote(REFUSAL)} >&2
        exit {REFUSED}
        ;;
    esac
}}

(run) </dev/null
status=$?
# `spiderops doctor` asks what the command cost.
case ${{SSH_ORIGINAL_COMMAND-}} in *'{TIMED}'*) echo {TIMES_MARK} >&2 && times >&2 ;; esac
exit $status
"""


def forced_command(site: Site) -> str:
    timeout = site.polling.timeout
    #: By the command as the client knows it: what it is for, and what is run.
    known = {PROBE: ("reachability", PROBE), survey_command(): ("doctor: programs and clock", survey_command())}
    for group in site.servers:
        for name in group.sources if group.transport == "ssh" else ():
            source = group.source(name)
            command = source.command_line(sudo=site.ssh_for(group).sudo)
            known[command] = (name, guarded(command, source.lock_path, timeout))
    for name, source in SERVER_SOURCES.items():
        if source.each:
            known[source.each] = (f"doctor: what {name} would read", guarded(source.each, LISTING_LOCK, timeout))
    arms = [
        f"    *'{label(command)}'*) # {purpose}\n        {script}\n        ;;"
        for command, (purpose, script) in known.items()
    ]
    return "\n".join([_HEAD.replace("@LINE@", authorized_keys_line(site)), *arms, _TAIL])


def authorized_keys_line(site: Site) -> str:
    key = "PUBLIC-KEY"
    files = {site.ssh_for(group).key_file for group in site.servers if group.transport == "ssh"}
    if len(files) == 1 and (file := files.pop()):
        with contextlib.suppress(OSError, ValueError):
            key = " ".join(Path(f"{file}.pub").read_text().split()[:2]) or key
    return f'restrict,command="/bin/sh {_PATH}" {key} spiderops'
