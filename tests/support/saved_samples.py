"""Small samples of the files that people write or save, written for these tests."""

import json

SITE = """\
name = "Spider"
timezone = "America/New_York"
url = "https://spiderops.example.org"

[ssh]
user = "spiderops"
port = 22

[[servers]]
nodes = "oss[1-4],mds[1-2]"
interval = "30s"

[[controllers]]
nodes = "ef[01-02]"
driver = "eseries"
urls = ["https://{node}-a:8443"]
user = "monitor"
password = { env = "ESERIES_PASSWORD" }

[syslog]
allow = ["10.36.0.0/16"]

[[syslog.kinds]]
name = "door-open"
pattern = "door [0-9]+ open"
sample = "door 3 open"
meaning = "A rack's door is open"

[[receivers]]
name = "pager"
type = "email"
to = ["pager@example.org"]

[topology]
failover_pairs = ["oss[1-2]"]
torus = [4, 4]

[slow_disks]
acceptance_limit = 0.05
"""

NODES = """\
host,nid,switch,x,y
oss1,10.0.0.1@o2ib,leaf1,0,1
oss2,10.0.0.2@o2ib,leaf1,1,1
node1,10.0.1.1@o2ib,leaf2,2,3
"""

SURVEY = "target,ssu,test,mib_s,time\n" + "".join(
    f"rg{number},A,write,{rate},2026-01-31T14:00:00Z\n" for number, rate in enumerate((1000.5, 990.25, 850.75))
)

TRACE = "time,group,disk,latency_ms,ops,state\n" + "".join(
    f"2026-01-31T{hour}:00:00Z,g1,d{disk},{8.25 + disk},{1200 + hour},ok\n"
    for hour in (10, 11, 12)
    for disk in range(4)
)

LOG = """\
2026-01-31T14:00:00+00:00 oss1 kernel: [12.5] sd 1:0:0:3: [sdc] Sense Key : Medium Error [current]
2026-01-31T14:00:02+00:00 oss1 kernel: LustreError: 11-0: lab-OST0001-osc-ffff88: operation ost_write to node \
10.0.0.2@o2ib failed: rc = -5
2026-01-31T14:00:03+00:00 oss1 kernel: LustreError: Skipped 3 previous similar messages
2026-01-31T14:00:09+00:00 oss2 kernel: LustreError: 77:0:(osd_handler.c:12:osd_trans_stop()) LBUG
"""

LOG_HEADERS = """\
<3>1 2026-01-31T14:00:00.5Z oss1 kernel - - [a b="c"] LNet: a message
Jan 31 14:00:01 oss1 multipathd[12]: message repeated 3 times: [ mpatha: remaining active paths: 1 ]
[Sat Jan 31 14:00:02 2026] Lustre: a message
[  123.456789] Call Trace:
1769868003.000000 oss2 kernel: a message
{"__REALTIME_TIMESTAMP": "1769868004000000", "_HOSTNAME": "oss2", "MESSAGE": [72, 105]}
"""

LISTINGS = {
    "find": "d 4096 8 0 0 1700000000.0 1700000000.0 1700000000.0 /fs/a\n"
    "f 1500 8 1001 100 1700000000.5 1700000001.5 1700000002.5 /fs/a/one\n"
    "f 2500 8 1002 100 1700000000.5 1700000001.5 1700000002.5 /fs/b/two words\n",
    "dwalk": "-rw-r--r-- ann staff   1.500 KB Nov 14 2023 22:13 /fs/a/one\n",
    "lester": "1700000000|1700000000|1700000000|1001|100|100644|1500|12|/fs/a/one\n",
    "delimited": "path,size,user,mtime,mode,inode,links\n"
    "/fs/a/one,1500,ann,2026-01-31 14:00:00,100644,12,2\n"
    "/fs/b/two words,2500,bob,2026-01-30 09:30:00,100644,13,1\n",
}

_FIO_JOB = {"jobname": "j", "groupid": 0, "error": 0, "job options": {"filename": "/dev/sdb"}, "read": {"bw": 9000}}
_IOR_TEST = {"TestID": 0, "Options": {"api": "POSIX", "tasks": 4}, "Results": [{"access": "write", "bwMiB": 900.5}]}
BENCHMARKS = {
    "csv": SURVEY,
    "fio": json.dumps({"fio version": "fio-3.33", "global options": {"rw": "read"}, "jobs": [_FIO_JOB]}, indent=1),
    "ior-json": json.dumps({"tests": [_IOR_TEST], "summary": [{"operation": "write", "bwMeanMIB": 900.5}]}, indent=1),
    "ior": "IOR-3.3.0: MPI Coordinated Test of Parallel I/O\nBegan : Sat Jan 31 14:00:00 2026\napi : POSIX\n"
    "access bw(MiB/s) IOPS total(s) iter\nwrite 900 900 1.5 0\nMax Write: 900.25 MiB/sec (943.98 MB/sec)\n",
    "obdfilter": "Sat Jan 31 14:00:00 UTC 2026 Obdfilter-survey for case=disk from oss1\n"
    "ost  1 sz  8388608K rsz 1024K obj    4 thr   16 write 1000.00 [ 900.00,1234.56] read 1200.00     SHORT\n",
    "sgpdd": "Sat Jan 31 14:00:00 UTC 2026 sgpdd-survey on /dev/sdb from oss1\n"
    "total_size  8388608K rsz 1024 crg 2 thr 2 write 300.25 MB/s 2 x 150.20 = 300.40 MB/s\n",
    "ost-survey": "01/31/26 OST speed survey on /mnt/lab from 10.0.0.1@o2ib\nOst#  Read(MB/s)  Write(MB/s)\n"
    "0  500.5  400.5  0.06  0.07\n",
    "xdd": "Target[0], /dev/sdb\nTARGET_PASS 1 0 4 1048576000 1000 2.0 524.288 500 2.0 1.0 read 1048576\n",
}
