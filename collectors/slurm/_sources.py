"""`squeue` and `sacct`, on one host that can reach Slurm. Each poll is one request to one daemon."""

from functools import partial

from collectors.records import CollectionError, Record, Report
from collectors.slurm._lists import parse_job_list
from collectors.sources import ABSENT, ServerSource
from collectors.transports import CommandResult

# A job's name may hold any separator, and line breaks. It cannot hold one that is drawn for each poll.
_PREPARE = 'd="|$(cut -c1-8 /proc/sys/kernel/random/uuid)|"; export TZ=UTC SLURM_TIME_FORMAT=%s'
_FIELDS = {
    "JobIDRaw": "%A",
    "JobID": "%i",
    "User": "%u",
    "UID": "%U",
    "Account": "%a",
    "State": "%T",
    "Start": "%S",
    "End": "%e",
    "NodeList": "%N",
    "JobName": "%j",
}
_ENDED = "BF,CA,CD,DL,F,NF,OOM,PR,TO"
# slurmctld remembers a job for five minutes after its end, so even the shortest are seen.
_SQUEUE = (
    f'uname -n; echo "{"${d}".join(_FIELDS)}"; '
    f'squeue --all --local --noheader --states=R,S,ST,CG,{_ENDED} --format="{"${d}".join(_FIELDS.values())}"'
)
_SACCT = (
    f"sacct --allusers --allocations --duplicates --local --state={_ENDED},RQ --starttime=now-30minutes --endtime=now "
    f'--parsable2 --delimiter="$d" --format={",".join(_FIELDS)}'
)


def _parse(program: str, result: CommandResult) -> Report:
    if result.status == ABSENT:
        raise CollectionError(f"there is no `{program}` on this account's PATH")
    complaint = " ".join(result.stderr.split())[:300]
    if result.status != 0:
        raise CollectionError(f"{program} failed with status {result.status}: {complaint}")
    report = parse_job_list(result.stdout, program)
    if complaint:
        report.warn(program, None, complaint)
    if program == "squeue" and not report.notices:
        # It says that the list is whole, so that the jobs which this host listed before and does not now have ended.
        report.records.append(Record("job_queue", "slurm", {"host": result.stdout.partition("\n")[0][:253]}))
    return report


def _source(name: str, program: str, command: str, lock_path: str, least_interval: float) -> ServerSource:
    return ServerSource(
        name,
        lambda _: f"command -v {program} >/dev/null || exit {ABSENT}; {_PREPARE}; {command}",
        lock_path,
        partial(_parse, program),
        programs=((program, "slurm-client"),),
        by_default=False,
        least_interval=least_interval,
        least_timeout=60,
        heavy=True,
    )


SQUEUE = _source("slurm", "squeue", _SQUEUE, "/proc/buddyinfo", 60)
SACCT = _source("slurm-accounting", "sacct", _SACCT, "/proc/sys/kernel/threads-max", 600)
