"""The shell commands that read Lustre's parameters. They have no `!`, which a login shell of csh would expand."""

import shlex
from dataclasses import dataclass

from collectors.lustre._counters import NOT_IN_TOTALS

NOT_FOUND = 127
_ROOTS = (
    *("/proc/fs/lustre", "/sys/fs/lustre", "/sys/kernel/debug/lustre", "/proc/sys/lustre"),
    *("/proc/sys/lnet", "/sys/kernel/debug/lnet"),
)
_OF_LNET = ("stats", "nis", "routes", "routers", "peers", "buffers", "lnet_memused")
# Well under the limit of a reply.
_MAX_JOB_BYTES = 56 * 2**20

# Turns the heading that `tail` prints into the one that lctl prints.
_NAMES = '/^==> / { sub("^.*/(fs|debug|sys)/(lustre|lnet)/", ""); sub(" <==$", "="); gsub("/", ".") }'
# Still job_stats, without idle counters, times, extremes, histograms and padding: about a tenth of the size.
_LEAN_JOBS = f"""{_NAMES}
    /^- job_id:/ {{ full = (size > {_MAX_JOB_BYTES}); left += full; if (full) next
        ; sub(/: +/, ": "); size += length($0); print; next }}
    /^[a-z].*=/ {{ print; next }}
    full || /^ *[a-z]+_time *:/ {{ next }}
    /samples: *0,/ {{ if (index($0, "bytes") == 0) next }}
    {{ sub(/, min:[^,]*, max:[^,]*/, ""); sub(/, (sumsq|hist):.*[}}]/, "}}"); gsub(/ +/, "")
        ; size += length($0) + 1; print }}
    END {{ if (left) print "jobs_left_out=" left }}"""
# Each client's sums over the server's targets. Other parameters pass through.
_EXPORT_SUMS = f"""{_NAMES}
    /^[a-z][^ ]*=/ {{ nid = ""; if ($0 ~ /^[^=]*[.]exports[.][^=]*[.]stats=/) {{
        split($0, part, "[.]"); targets[part[2]] = 1; nid = $0
        ; sub(/^[^.]*[.][^.]*[.]exports[.]/, "", nid); sub(/[.]stats=.*/, "", nid); sub(/^[^=]*=/, "") }} }}
    nid == "" {{ print; next }}
    $1 ~ /^(read$|write$|{"|".join(NOT_IN_TOTALS)})/ {{ next }}
    $3 == "samples" {{ ops[nid] += $2
        ; if ($1 == "read_bytes") got[nid] += $7; if ($1 == "write_bytes") put[nid] += $7 }}
    END {{ print "exports_summed="; for (name in targets) print name
        ; for (nid in ops) printf "%s %.0f %.0f %.0f%s", nid, got[nid], put[nid], ops[nid], ORS }}"""

LEAN_JOBS, EXPORT_SUMS = (("awk", " ".join(program.split())) for program in (_LEAN_JOBS, _EXPORT_SUMS))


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
        lctl, find = (sudo + shlex.join(words) for words in self.privileged)
        read = f"if command -v lctl >/dev/null; then {lctl}; else {find}; fi"
        start = f"command -v lctl >/dev/null || [ -d /sys/module/lnet ] || exit {NOT_FOUND}"
        if not self.filter:
            return f"{start}; {read}"
        # A pipeline's status is the filter's, so the reader's goes round it.
        piped = f"{{ {{ {read}; echo $? >&3; }} | {shlex.join(self.filter)} >&4; }} 3>&1"
        return f"{start}; {{ status=$({piped}) || exit 3; }} 4>&1; exit $status"
