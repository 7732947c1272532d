import os
import subprocess
import sys

from spiderops.times import iso
from spiderops.workload.jobs import runs
from tests.support import samples


def test_saved_sacct_output_is_loaded_once_and_in_the_sites_zone(db, tmp_path):
    (tmp_path / "sacct.txt").write_text(samples.ALL["slurm"])
    (tmp_path / "site.toml").write_text('timezone = "America/New_York"')
    environment = os.environ | {"DATABASE_URL": db, "SPIDEROPS_CONFIG": str(tmp_path / "site.toml")}
    command = [sys.executable, "-m", "spiderops", "ingest", "--state-dir", tmp_path, *[tmp_path / "sacct.txt"] * 2]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert [line.split(": ")[1] for line in printed.splitlines()] == [
        "2 new runs of jobs, 0 updated",
        "0 new runs of jobs, 0 updated",
    ]
    assert [(job.label, job.name, iso(job.start), job.node_count) for job in runs()] == [
        ("812_3", "xgc|restart", "2026-01-31T19:00:00Z", 5),
        ("816", "wrf", "2026-01-31T19:10:00Z", 1),
    ]
