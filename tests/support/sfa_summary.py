"""`show subsystem summary`, written for these tests. docs/arrays.md says what its layout rests on."""


def _table(title, heading, rows, total=""):
    stars = "*" * (len(title) + 12)
    return f"{stars}\n*     {title}     *\n{stars}\n\n{heading}\n{'-' * 60}\n" + "\n".join(rows) + f"\n\n{total}\n"


def _disk(index, pool, states):
    return (
        f"   1    1 {index + 1:4} ACME     SPIN9000   SAS    8.0 TB 7.2K A001   ZX{index:06}   {pool:>4} "
        f"{states[0]:<7} {index:5} {states[1]:<6}  5000c500000000{index:02x}   4k "
    )


def summary(pool="NORMAL", disk=("GOOD", "NORM"), partner="TRUE", job=None, mains_lost="FALSE"):
    """`disk` is the health and state of disk 17."""
    disks = [_disk(16, 0, ("GOOD", "NORM")), _disk(17, 0, disk), _disk(18, "UNAS", ("GOOD", "READY"))]
    models = ["-" * 60, "Found:   2 ACME     SPIN9000   SAS 8.0 TB 7.2K A001 4k", "         1 ACME     SPIN8000   SAS"]
    return "".join(
        [
            _table(
                "Controller(s)",
                "Idx|Name|Mastership|Locality|",
                [
                    "  0 A   PRIMARY    LOCAL   0012:03:04:05  1  0001ff0800a30000",
                    "  1 B   SECONDARY  REMOTE  0012:03:04:01  1  0001ff0800a40000",
                ],
            ),
            _table("Physical Disk(s)", "Idx |Pos |Slot| Vendor |", disks + models, "Total Physical Disks:   3"),
            _table("Pool(s)", "Idx|Name|State|", [f"  0 pool-0   {pool}   128   6            58880"]),
            _table(
                "Virtual Disk(s)",
                "Idx|Name|State|Pool|",
                ["  0 ost0   READY   0   6   58000  WM  I    1(R) 0   1(R) 0  INACTIVE"],
                "Total Virtual Disks: 1",
            ),
            _table(
                "Background Jobs", "Idx|Type|", [f"  0 FULL REBUILD POOL:0  (PD:17  ) {job}  42%  80%"] if job else []
            ),
            _table(
                "Enclosure(s)",
                "Idx|Pos|Type|",
                [
                    "  0   0 CONTROLLER 0x0001ff0800a30000 DDN SFA10000 0000 1.5.3 TRUE",
                    "  1   1 DISK       0x50001ff211af0000 DDN SS7000   0101 05.00 NORMAL",
                    f"  2   0 CONTROLLER 0x0001ff0800a40000 DDN SFA10000 0000 1.5.3 {partner}",
                ],
            ),
            _table("UPS(s)", "Idx|Encl|Pos|", [f"  0   0   1 TRUE  100%  60 min TRUE  {mains_lost}  OK"], "Total: 1"),
        ]
    )
