"""Small replies of each RAID source, written for the tests."""

import json

MDSTAT = """\
Personalities : [raid1] [raid6]
md1 : active raid6 sdf[5] sde[4](F) sdd[3] sdc[2] sdb[1] sda[0]
      3000000 blocks super 1.2 level 6, 512k chunk, algorithm 2 [5/4] [UUUU_]
      [=>...................]  recovery =  8.5% (85000/1000000) finish=17.0min speed=2000K/sec

md0 : active raid1 sdy1[0] sdz1[1]
      1024 blocks [2/2] [UU]

unused devices: <none>
"""

MDADM = """\
/dev/md3:
           Version : 1.2
        Raid Level : raid1
        Array Size : 2048 (2.00 MiB 2.10 MB)
      Raid Devices : 2
     Total Devices : 1
             State : clean, degraded
    Active Devices : 1

    Number   Major   Minor   RaidDevice State
       -       0        0        0      removed
       1       8       17        1      active sync   /dev/sdb1
"""

ZPOOL = """\
  pool: ost7
 state: DEGRADED
status: One or more devices is currently being resilvered.  The pool will
\tcontinue to function, possibly in a degraded state.
  scan: resilver in progress since Tue Mar  4 10:00:00 2025
\t1.20T scanned at 1G/s, 600G issued at 500M/s, 6.00T total
\t60.0G resilvered, 9,77% done, 03:00:00 to go
config:

\tNAME          STATE     READ WRITE CKSUM
\tost7          DEGRADED     0     0     0
\t  raidz2-0    DEGRADED     0     0     0
\t    d1        ONLINE       0     0     0
\t    spare-1   DEGRADED     0     0     0
\t      d2      FAULTED      3  1.5K     0  too many errors
\t      d9      ONLINE       0     0     0  (resilvering)
\t    d3        ONLINE       0     0     0
\t    d4        ONLINE       0     0     0
\tlogs
\t  nvme0       ONLINE       0     0     0
\tspares
\t  d9          INUSE     currently in use
\t  d10         AVAIL

errors: No known data errors
"""

ZPOOL_IOSTAT = """\
              capacity     operations     bandwidth    total_wait     disk_wait    syncq_wait
pool        alloc   free   read  write   read  write   read  write   read  write   read  write
----------  -----  -----  -----  -----  -----  -----  -----  -----  -----  -----  -----  -----
ost7         1.5T     2T     10     20     1M     2M   30ms   40ms    6ms    7ms    1us      -
  mirror-0   1.5T     2T     10     20     1M     2M   30ms   40ms    6ms    7ms    1us      -
    d1          -      -      5     10   512K     1M   30ms      -  900us      -    1us      -
"""

SFA_CLI = """\
Physical Disk Counters:  Elapsed time = 5.000 seconds
  Idx IOs/sec KiB/sec KiB/IO Fwd IO/s Fwd KiB/s R KiB/s W KiB/s| IOs/sec KiB/sec KiB/IO Fwd IO/s Fwd KiB/s|
-----------------------------------------------------------------
   17      10    1000    100        1        10     600     400|     2     200    100    0    0    100    100|

Physical Disk Read Latency:  Elapsed time = 5.000 seconds
  Idx      Avg    <=4ms    <=8ms   <=16ms    >16ms
-----------------------------------------------------------------
   17        6       10       30       10        0
   18     6250       10       30       10        0

Physical Disk Read IO Size:  Elapsed time = 5.000 seconds
  Idx   <=4KiB   <=1MiB    >1MiB
-----------------------------------------------------------------
   17        5       45        0

Tue Mar  4 10:00:00 2025
"""

S2A_FAULTS = (
    "0@8@disk_failures_count@2@failed_disk_item@7C@failed_disk_item@12P@avr_pwr_sup_failures_count@0"
    "@avr_temp_C_failures_count@0@system_fully_booted@TRUE@hstd1_online_failure@FALSE@hstd2_online_failure@FALSE@$\nOVER\n"
)


def cim(class_name, *instances):
    def property_(name, value):
        texts = [str(each).replace("<", "&lt;") for each in (value if isinstance(value, list) else [value])]
        values = "".join(f"<VALUE>{each}</VALUE>" for each in texts)
        return f'<PROPERTY NAME="{name}">{values}</PROPERTY>\n'

    body = "".join(
        f'<INSTANCE CLASSNAME="DDN_SFA{class_name}">\n{"".join(property_(*pair) for pair in each.items())}</INSTANCE>\n'
        for each in instances
    )
    return f'<CIM CIMVERSION="2.0" DTDVERSION="2.0"><IMETHODRESPONSE NAME="X">\n{body}</IMETHODRESPONSE></CIM>\n'


def vd_statistics(index=0, edges=("<=4ms", "<=8ms", ">8ms"), counts=(1, 2, 0)):
    labels = [f"Latency Counts {edge}" for edge in edges]
    counters = {"ReadIOs": [1, 2], "KBytesRead": [10, 20], "KBytesForwarded": [0, 5]}
    return {"Index": index, "IOLatencyIndexLabels": labels, "ReadIOLatencyBuckets": list(counts)} | counters


SFA_STATISTICS = cim("VirtualDiskStatistics", vd_statistics(0), vd_statistics(1))


def storcli(*answers):
    status = {"Controller": 0, "Status": "Success"}
    replies = ({"Controllers": [{"Command Status": status, "Response Data": each}]} for each in answers)
    return "".join(json.dumps(each, indent=1) + "\n" for each in replies)


def storcli_card(volume="Optl", drives=("Onln", "Onln"), cache="RWBD", battery="Optimal"):
    """The answers to all five questions."""
    rows = [{"EID:Slt": f"8:{slot}", "State": state, "DG": 0, "Model": "M"} for slot, state in enumerate(drives)]
    row = {"DG/VD": "0/0", "TYPE": "RAID6", "State": volume, "Cache": cache, "Size": "1.500 TB"}
    details = {}
    for slot, drive in enumerate(rows):
        key = f"Drive /c0/e8/s{slot}"
        details |= {key: [drive], f"{key} - Detailed Information": {f"{key} Device attributes": {"SN": f" SN{slot}"}}}
    card = {"Basics": {"Model": "Card"}, "Status": {"Controller Status": "Optimal"}, "BBU_Info": [{"State": battery}]}
    return storcli(
        card | {"VD LIST": [row], "PD LIST": rows},
        {"/c0/v0": [row], "VD0 Properties": {"Write Cache(initial setting)": "WriteBack", "SCSI NAA Id": "600a"}},
        details,
        None,
        [
            {"Drive-ID": f"/c0/e8/s{slot}", "Progress%": 40 if each == "Rbld" else "-"}
            for slot, each in enumerate(drives)
        ],
    )


REDFISH_DRIVE = json.dumps(
    {
        "@odata.type": "#Drive.v1_0_0.Drive",
        "@odata.id": "/redfish/v1/Chassis/A/Drives/0",
        "Status": {"State": "Enabled", "Health": "Critical"},
        "CapacityBytes": 1000,
    },
    indent=1,
)

ALL = {
    "ddn-sfa": SFA_STATISTICS,
    "ddn-sfa-cli": SFA_CLI,
    "ddn-s2a": S2A_FAULTS,
    "redfish": REDFISH_DRIVE,
    "storcli": storcli_card("Pdgd", ("Onln", "Rbld")),
    "mdstat": MDSTAT,
    "mdadm": MDADM,
    "zpool-status": ZPOOL,
    "zpool-iostat": ZPOOL_IOSTAT,
}
