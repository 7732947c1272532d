"""Small samples in each format, written for these tests."""

import json

from tests.support import fabric_samples, host_samples, raid_samples


def oss(time=1700000000, written=3145728, health="healthy", target="lab-OST000a"):
    return f"""\
version=2.15.5
health_check={health}
osd-ldiskfs.{target}.kbytestotal=1000
osd-ldiskfs.{target}.kbytesfree=400
osd-ldiskfs.{target}.kbytesavail=350
obdfilter.{target}.stats=
snapshot_time             {time}.250000000 secs.nsecs
start_time                1690000000.000000000 secs.nsecs
write_bytes               {written // 2**20} samples [bytes] 1048576 1048576 {written} 18000000000000000000
write                     {written // 2**20} samples [usecs] 100 900 1500 990000
punch                     7 samples [reqs]
obdfilter.{target}.recovery_status=status: INACTIVE
ost.OSS.ost_io.stats=
snapshot_time             {time}.260000000 secs.nsecs
req_waittime              40 samples [usec] 1 90 2000 100000
req_qdepth                40 samples [reqs] 0 3 12 30
"""


DISKSTATS = """\
   8       0 sda 100 2 800 50 200 4 1600 70 1 90 120
   8       1 sda1 100 2 800 50 200 4 1600 70 1 90 120
 259       0 nvme0n1 10 0 80 5 20 0 160 7 0 9 12 3 0 24 1 6 2
"""

INFINIBAND = """\
/sys/class/infiniband/mlx5_0/node_guid:0002:c903:0000:0001
/sys/class/infiniband/mlx5_0/ports/1/state:4: ACTIVE
/sys/class/infiniband/mlx5_0/ports/1/rate:100 Gb/sec (4X EDR)
/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data:250
/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error:3
"""

DRIVE_STATISTICS = json.dumps(
    [
        {
            "observedTimeInMS": "1700000000000",
            "lastResetTimeInMS": "1600000000000",
            "sourceController": "070000000000000000000001",
            "diskId": "010000005000C500AAAA00010000000000000000",
            "readOps": 20.0,
            "readBytes": 4096,
            "readTimeTotal": 150000.0,
        }
    ],
    indent=1,
)

ALL = {"lustre": oss(), "diskstats": DISKSTATS, "infiniband": INFINIBAND, "eseries": DRIVE_STATISTICS}
ALL |= fabric_samples.ALL
ALL |= host_samples.ALL
ALL |= raid_samples.ALL
ALL["mounts"] = "/dev/mapper/ost3 /srv/ost3 lustre ro,svname=lab-OST0003 0 0\n/dev/sda1 / ext4 rw,relatime 0 0\n"
ALL["slurm"] = """\
JobIDRaw|JobID|User|Account|State|Start|End|NodeList|JobName
815|812_3|ada|fus123|COMPLETED|2026-01-31T14:00:00|2026-01-31T15:30:00|cn[01-04,09]|xgc|restart
816|816|bilal|cli115|RUNNING|2026-01-31T14:10:00|Unknown|cn05|wrf
"""
ALL["push"] = (
    "#spiderops-capture 1 node=oss1\n#source diskstats started=1700000000.0\n"
    + "".join(f"|{line}\n" for line in DISKSTATS.splitlines())
    + "#end diskstats status=0 ended=1700000000.1\n"
)
