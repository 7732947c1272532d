"""The shell commands that read Lustre's parameters. They have no `!`, which a login shell of csh would expand."""

import shlex
from dataclasses import dataclass
from functools import cache

from collectors.lustre._counters import NOT_IN_TOTALS, OPERATION_KINDS
from collectors.lustre._peers import FULL_HEALTH, MAX_PEER_NAMES
from collectors.sources import ABSENT

_ROOTS = (
    *("/proc/fs/lustre", "/sys/fs/lustre", "/sys/kernel/debug/lustre", "/proc/sys/lustre"),
    *("/proc/sys/lnet", "/sys/kernel/debug/lnet"),
)
_OF_LNET = ("stats", "nis", "routes", "routers", "peers", "buffers", "lnet_memused")
# Well under the limit of a reply.
_MAX_JOB_BYTES = 56 * 2**20

# Turns the heading that `tail` prints into the one that lctl prints.
_NAMES = '/^==> / { sub("^.*/(fs|debug|sys)/(lustre|lnet)/", ""); sub(" <==$", "="); gsub("/", ".") }'
# Still job_stats, without idle counters, times, extremes, histograms and padding.
_LEAN_JOBS = f"""{_NAMES}
    /^- job_id:/ {{ full = (size > {_MAX_JOB_BYTES}); left += full; if (full) next
        ; sub(/: +/, ": "); size += length($0); print; next }}
    /^[a-z].*=/ {{ print; next }}
    full || /^ *[a-z]+_time *:/ {{ next }}
    /samples: *0,/ {{ if (index($0, "bytes") == 0) next }}
    {{ sub(/, min:[^,]*, max:[^,]*/, ""); sub(/, (sumsq|hist):.*[}}]/, "}}"); gsub(/ +/, "")
        ; size += length($0) + 1; print }}
    END {{ if (left) print "jobs_left_out=" left }}"""
_KINDS = "; ".join(f'kind["{name}"] = {at}' for at, its in enumerate(OPERATION_KINDS.values()) for name in its)
# Each client's sums over the server's targets, and on an MDS its operations by kind.
# Other parameters pass through.
_EXPORT_SUMS = f"""BEGIN {{ {_KINDS} }} {_NAMES}
    /^[a-z][^ ]*=/ {{ nid = ""; if ($0 ~ /^[^=]*[.]exports[.][^=]*[.]stats=/) {{
        split($0, part, "[.]"); targets[part[2]] = 1; mdt = (part[1] == "mdt"); mds += mdt; nid = $0
        ; sub(/^[^.]*[.][^.]*[.]exports[.]/, "", nid); sub(/[.]stats=.*/, "", nid); sub(/^[^=]*=/, "") }} }}
    nid == "" {{ print; next }}
    $1 ~ /^(read$|write$|{"|".join(NOT_IN_TOTALS)})/ {{ next }}
    $3 == "samples" {{ ops[nid] += $2; if (mdt && ($1 in kind)) made[nid, kind[$1]] += $2
        ; if ($1 == "read_bytes") got[nid] += $7; if ($1 == "write_bytes") put[nid] += $7 }}
    END {{ print "exports_summed="; for (name in targets) print name
        ; for (nid in ops) {{ printf "%s %.0f %.0f %.0f", nid, got[nid], put[nid], ops[nid]
            ; if (mds) for (at = 0; at < {len(OPERATION_KINDS)}; at++) printf " %.0f", made[nid, at]; print "" }} }}"""
# Still rpc_stats, but one for all of a mount's OSTs and one for its MDTs. Of `state`, only evictions are kept.
_RPC_SUMS = f"""{_NAMES}
    /^[a-z][^ ]*=/ {{ name = $0; sub(/=.*/, "=", name); part = ""; mount = name
        ; sub(/-(OST|MDT)[0-9a-f]+-/, "-", mount); if (first[mount] == "") first[mount] = name; next }}
    /^current_state:/ {{ state = $0; next }}
    /EVICTED/ {{ if (state) print name ORS state; state = ""; print; next }}
    /^[a-z].* % +cum %/ {{ part = ""; if ($1 == "offset") next
        ; part = mount SUBSEP $1 SUBSEP NF; title[part] = $0; owner[part] = mount; next }}
    part && /^[0-9]+:/ {{ row = part SUBSEP $1; if (seen[row]++ == 0) buckets[part] = buckets[part] " " $1
        ; left[row] += $2; right[row] += $6 }}
    END {{ for (mount in first) {{ heading = first[mount]; for (part in title) if (owner[part] == mount) {{
        if (heading) print heading; heading = ""; print title[part]; rows = split(buckets[part], bucket, " ")
        ; for (at = 1; at <= rows; at++) {{ row = part SUBSEP bucket[at]; printf "%s %.0f 0 0", bucket[at], left[row]
            ; if (index(title[part], "|")) printf " | %.0f 0 0", right[row]; print "" }} }} }} }}"""
# From `lnetctl peer show -v`: the first few peers in each kind of trouble, and the sums over all.
_PEER_SUMS = f"""BEGIN {{ print "peers_summed=" }}
    function note(trouble) {{ if (troubled[trouble]++ < {MAX_PEER_NAMES}) print trouble, nid }}
    {{ sub(/^[ -]*/, "") }}
    $1 == "peer:" {{ began = 1 }}
    $1 == "nid:" {{ nid = $2; peers++; health = 0 }}
    $0 == "state: down" {{ note("down") }}
    $1 == "available_tx_credits:" && $2 < 0 {{ note("congested") }}
    /^health value:/ {{ health = rated = 1; if ($3 < {FULL_HEALTH}) note("unhealthy") }}
    health && /^(network )?timeout:/ {{ timeouts += $NF }}
    health && $1 == "error:" {{ errors += $2 }}
    health && $1 == "dropped:" {{ drops += $2 }}
    END {{ if (NR && began == 0) exit; printf "sums %d %d %d", peers, troubled["down"], troubled["congested"]
        ; if (rated) printf " %d %.0f %.0f %.0f", troubled["unhealthy"], timeouts, errors, drops; print "" }}"""

LEAN_JOBS, EXPORT_SUMS, RPC_SUMS, PEER_SUMS = (
    ("awk", " ".join(program.split())) for program in (_LEAN_JOBS, _EXPORT_SUMS, _RPC_SUMS, _PEER_SUMS)
)


def filtered(read: str, filter_: tuple[str, ...]) -> str:
    """A pipeline's status is the filter's, so the reader's goes round it."""
    piped = f"{{ {{ {read}; echo $? >&3; }} | {shlex.join(filter_)} >&4; }} 3>&1"
    return f"{{ status=$({piped}) || exit 3; }} 4>&1; exit $status"


@dataclass(frozen=True)
class Parameters:
    """Reads with `lctl`, or on a host without it, the files themselves."""

    #: The same for every role: what does not apply to a node matches nothing and costs nothing.
    patterns: tuple[str, ...]
    #: A program that makes the output smaller before it leaves the server. It runs without privileges.
    filter: tuple[str, ...] = ()

    @property
    def privileged(self) -> tuple[tuple[str, ...], ...]:
        paths = [f"*/{'lnet' if each in _OF_LNET else 'lustre'}/{each.replace('.', '/')}" for each in self.patterns]
        wanted = [word for path in paths for word in ("-o", "-path", path)][1:]
        # A server has a folder for each client, and `*` would match inside them.
        pruned = () if any(".exports." in each for each in self.patterns) else ("-name", "exports", "-prune", "-o")
        depth = str(max(each.count(".") for each in self.patterns) + 1)
        find = ("find", *_ROOTS, "-maxdepth", depth, *pruned, "-type", "f", "(", *wanted, ")")
        return ("lctl", "get_param", *self.patterns), (*find, "-exec", "tail", "-v", "-n", "+1", "{}", "+")

    def command(self, sudo: str) -> str:
        return _command(self, sudo)


@cache
def _command(parameters: Parameters, sudo: str) -> str:
    lctl, find = (sudo + shlex.join(words) for words in parameters.privileged)
    read = f"if command -v lctl >/dev/null; then {lctl}; else {find}; fi"
    start = f"command -v lctl >/dev/null || [ -d /sys/module/lnet ] || exit {ABSENT}"
    return f"{start}; {filtered(read, parameters.filter) if parameters.filter else read}"
