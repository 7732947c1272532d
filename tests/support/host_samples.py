"""Small replies of a server's own tools, written for the tests."""

import json

HOST = """/proc/loadavg:1.50 1.25 0.75 3/401 20457
/proc/uptime:3600.25 7000.00
/proc/sys/kernel/osrelease:5.14.0-427.el9.x86_64
/sys/class/dmi/id/bios_version:2.19.1
/sys/class/dmi/id/product_name:R740
/proc/meminfo:MemTotal:       1000000 kB
/proc/meminfo:MemAvailable:    400000 kB
/proc/stat:btime 1700000000
"""

GOOD, FAILED = "active ready running", "failed faulty running"


def multipath(*states, alias="ost0", minor=0):
    """A map with a path in each state, each in a group and on an adapter of its own."""
    lines = [f"{alias} (3600a09800000000000000000000000a{minor}) dm-{minor} NETAPP  ,INF-01-00"]
    lines.append("size=2.0T features='1 queue_if_no_path' hwhandler='1 alua' wp=rw")
    for number, state in enumerate(states, 1):
        branch, trunk = "` " if number == len(states) else "||"
        lines.append(f"{branch}-+- policy='service-time 0' prio=50 status=enabled")
        lines.append(f"{trunk} `- {number}:0:0:{minor} sd{chr(97 + number)} 8:{16 * number}  {state}")
    return "\n".join(lines) + "\n"


def crm_mon(*, quorum="true", options="", second='online="true"', resources="", rest="", root="pacemaker-result"):
    return f"""<?xml version="1.0"?>
<{root} version="2">
  <summary>
    <current_dc present="true" version="2.1.5" name="oss1.example.org" id="1" with_quorum="{quorum}"/>
    <cluster_options {options or 'stonith-enabled="true" no-quorum-policy="stop" maintenance-mode="false"'}/>
  </summary>
  <nodes>
    <node name="oss1.example.org" id="1" online="true" standby="false" unclean="false" resources_running="1"/>
    <node name="oss2.example.org" id="2" {second}/>
  </nodes>
  <resources>
    <resource id="ost0" resource_agent="ocf:lustre:Lustre" role="Started" active="true" managed="true" failed="false">
      <node name="oss1.example.org" id="1"/>
    </resource>{resources}
  </resources>{rest}
</{root}>
"""


def smart(indent=2, **fields):
    document = {
        "json_format_version": [1, 0],
        "smartctl": {"exit_status": 0},
        "device": {"name": "/dev/sdb", "protocol": "SCSI"},
        "scsi_product": "HDD-4T",
        "serial_number": "Z1X2",
        "logical_unit_id": "0x5000c500aabbccdd",
        "smart_status": {"passed": True},
        "temperature": {"current": 31},
        "scsi_grown_defect_list": 12,
    }
    return json.dumps(document | fields, indent=indent) + "\n"


SMART_ATA = """smartctl 6.2 2013-07-26 r3841 [x86_64-linux-3.10.0] (local build)

=== START OF INFORMATION SECTION ===
Device Model:     ST4000NM0033
Serial Number:    Z1Z0
LU WWN Device Id: 5 000c50 0499602d2
Firmware Version: SN04
User Capacity:    4.000.787.030.016 bytes [4,00 TB]

=== START OF READ SMART DATA SECTION ===
SMART overall-health self-assessment test result: PASSED
ID# ATTRIBUTE_NAME          FLAG     VALUE WORST THRESH TYPE      UPDATED  WHEN_FAILED RAW_VALUE
  5 Reallocated_Sector_Ct   0x0033   005   005   010    Pre-fail  Always   FAILING_NOW 1900 (2000 0)
  9 Power_On_Hours          0x0032   086   086   000    Old_age   Always       -       100h+12m+03.100s
190 Airflow_Temperature_Cel 0x0022   074   044   045    Old_age   Always   In_the_past 25 (Min/Max 25/32)
194 Temperature_Celsius     -O---K   026   040   000    -    26 (0 23 0 0 0)
197 Current_Pending_Sector  0x0012   100   100   000    Old_age   Always       -       8
198 Host_Reads_GiB          0x0010   100   100   ---    Old_age   Offline      -       51234
SCT Error Recovery Control:
           Read:     70 (7.0 seconds)
"""

SMART_SAS = """smartctl 7.0 2018-12-30 r4883 [x86_64-linux-3.10.0] (local build)
=== START OF INFORMATION SECTION ===
Vendor:               SEAGATE
Product:              HDD-4T
Logical Unit id:      0x5000c500aabbccdd
Serial number:        Z1X2
SMART Health Status: HARDWARE IMPENDING FAILURE GENERAL HARD DRIVE FAILURE [asc=5d, ascq=10]
Current Drive Temperature:     <not available>
Accumulated power on time, hours:minutes 10:30
Elements in grown defect list: 12
read:   128000000        0         0  128000000          0      12345.678           2
write:         0        0         0         0          0       9876.543           1
"""

SMART_NVME = """smartctl 7.2 2020-12-30 r5155 [x86_64-linux-5.14.0] (local build)
=== START OF INFORMATION SECTION ===
Model Number:                       FLASH 3T8
Serial Number:                      S64H
=== START OF SMART DATA SECTION ===
SMART overall-health self-assessment test result: FAILED!
Critical Warning:                   0x04
Temperature:                        35 Celsius
Percentage Used:                    104%
Power On Hours:                     12,345
Media and Data Integrity Errors:    0
"""

IPMI = """Firmware Revision         : 7.10
Inlet Temp       | 04h | ok  |  7.1 | 22 degrees C
Temp             | 0Eh | ok  |  3.1 | 58 degrees C
Temp             | 0Fh | ok  |  3.2 | 61 degrees C
FAN1             | 30h | ok  | 29.1 | 6000 RPM
FAN2             | 31h | ok  | 29.2 | 5880 RPM
FAN3             | 32h | ns  | 29.3 | No Reading
VBAT             | 40h | ok  |  7.1 | 3.05 Volts
Voltage 2        | 6Dh | ok  | 10.2 | 230 Volts
Status           | 62h | ok  | 10.1 | Presence detected
Status           | 63h | ok  | 10.2 | Presence detected
Intrusion        | 73h | ok  |  7.1 |
Pwr Consumption  | 77h | ok  |  7.1 | 336 Watts
"""

ALL = {"host": HOST, "multipath": multipath(GOOD, FAILED), "pacemaker": crm_mon(), "smart": smart(), "ipmi": IPMI}
