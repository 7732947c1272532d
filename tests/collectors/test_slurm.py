"""Job lists, in the shapes that Slurm 22.05 prints and that people save."""

import json
import os
import subprocess

import pytest

from collectors.captures import read_captures
from collectors.records import CollectionError
from collectors.registry import SERVER_SOURCES
from collectors.slurm import FORMATS, parse_job_list
from collectors.transports import CommandResult

HOSTILE = 'a|b,c "d"\n99|99|victim|0|x|RUNNING|1|2|n1|forged'
# It fills in the format that it is given, as the real one does.
SQUEUE = f"""#!/usr/bin/env python3
import os, re, sys
assert (os.environ["SLURM_TIME_FORMAT"], os.environ["TZ"]) == ("%s", "UTC")
form = next(each for each in sys.argv if each.startswith("--format="))[9:]
for row in (
    ("9", "2_1", "ada", "1001", "phy", "RUNNING", "1798217186", "1798220786", "n[1-2]", {HOSTILE!r}),
    ("5", "4+1", "ada", "1001", "(null)", "TIMEOUT", "1798217186", "1798217187", "n3", ""),
    ("8", "8", "ada", "1001", "phy", "CANCELLED", "1798217194", "1798217194", "", "never started"),
):
    print(re.sub("%(.)", lambda code: row["AiuUaTSeNj".index(code[1])], form))
"""


def facts(text):
    report = parse_job_list(text, "jobs")
    return [record.id | record.values for record in report.records], [str(each) for each in report.notices]


def test_no_name_can_forge_a_row_of_a_poll(tmp_path):
    (tmp_path / "squeue").write_text(SQUEUE)
    (tmp_path / "squeue").chmod(0o755)
    source, path = SERVER_SOURCES["slurm"], f"{tmp_path}:{os.environ['PATH']}"
    done = subprocess.run(["dash", "-c", source.command_line(sudo=False)], env={"PATH": path}, capture_output=True)
    report = source.parse(CommandResult(done.stdout.decode(), done.stderr.decode(), done.returncode))
    whose = {"user": "ada", "uid": 1001, "start": 1798217186}
    assert [record.id | record.values for record in report.records] == [
        {"job": "9", "label": "2_1", "account": "phy", "name": 'a|b,c "d"', "state": "running", "nodes": "n[1-2]"}
        | whose,
        {"job": "5", "label": "4+1", "state": "timeout", "nodes": "n3", "end": 1798217187} | whose,
        {"host": os.uname().nodename},
    ]


@pytest.mark.parametrize(
    ("status", "stderr", "message"),
    [(127, "", "no `sacct`"), (1, "sacct: error: Problem talking to the database", "talking to the database")],
)
def test_a_failure_is_not_an_empty_list(status, stderr, message):
    with pytest.raises(CollectionError, match=message):
        SERVER_SOURCES["slurm-accounting"].parse(CommandResult("", stderr, status))


def test_the_default_formats_of_squeue_and_sacct():
    squeue = """Fri Dec 25 16:46:39 2026
             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)
           7_[3-9]         p    sweep      ada PD       0:00      1 (ReqNodeNotAvail, May be reserved)
                 1         p  my  run      ada  R 1-00:00:12      2 n[1,4]
"""
    assert facts(squeue) == (
        [
            {
                "job": "1",
                "user": "ada",
                "name": "my run",
                "state": "running",
                "nodes": "n[1,4]",
                "elapsed_seconds": 86412,
            }
        ],
        [],
    )
    sacct = """JobID           JobName  Partition    Account  AllocCPUS      State ExitCode
------------ ---------- ---------- ---------- ---------- ---------- --------
2_1              my run          p        phy          1 CANCELLED+      0:0
2_1.batch         batch                   phy          1  CANCELLED     0:15
"""
    assert facts(sacct) == ([{"job": "2_1", "account": "phy", "name": "my run", "state": "cancelled"}], [])


def test_a_step_is_no_job():
    assert facts("JobID|User|JobName\n8|ada|wrf\n8.0||orted\n") == ([{"job": "8", "user": "ada", "name": "wrf"}], [])


def test_json_and_csv_say_the_same(tmp_path):
    job = {"id": 812, "user": "ada", "name": "a, b", "nodes": ["n1", "n2"], "start": "2026-01-31T15:00:00+01:00"}
    texts = [
        json.dumps([job]),
        json.dumps({"jobs": [job]}, indent=1),
        'Job ID,User,Name,Nodes,Start\n812.0,ada,"a, b","n1,n2",1769868000\n',
        'Jobs of today\n"Job ID";"User";"Name";"Nodes";"Start"\n812;ada;a, b;n1 n2;2026-01-31 14:00Z\n;;;;\n',
    ]
    for number, text in enumerate(texts):
        (tmp_path / str(number)).write_text(text)
    found = [[record.id | record.values for record in each.report.records] for each in read_captures([tmp_path])]
    assert found == [[{"job": "812", "user": "ada", "name": "a, b", "nodes": "n1,n2", "start": 1769868000}]] * 4


def test_a_bad_value_costs_only_itself_and_is_named():
    found, notices = facts("id,user,start,nodes\n1,ada,soon,n1\n../x,ada,,\n3,ada,,n[1,2]\n4,bilal,,$(reboot)\n")
    assert found == [{"job": "1", "user": "ada", "nodes": "n1"}, {"job": "4", "user": "bilal"}]
    assert notices == [
        "jobs:2: job 1: start: expected a time such as 2026-01-31T14:00:00Z or 1769868000, not 'soon'",
        "jobs:3: '../x' is not a job id",
        "jobs:4: has 5 cells, but the header has 4: '3,ada,,n[1,2]'",
        "jobs:5: job 4: nodes: expected names such as node[01-16], not '$(reboot)'",
    ]
    assert facts('[{"id": 1,}]')[1][0].startswith("jobs:1: not JSON")
    assert facts('[{"a": ' * 100_000)[1] == ["jobs: not JSON: past its limits"]


def test_a_sentence_about_jobs_is_no_job_list():
    (slurm,) = FORMATS
    assert not slurm.recognises("Two of the lines start with write, and other job output is mixed in.\n812 a b\n")
    assert slurm.recognises("JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n")
