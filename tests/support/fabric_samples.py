"""What the InfiniBand tools print for two switches and two adapters, of which the older has a GUID for each port."""

IBNETDISCOVER = """\
#
# Topology file: generated on Mon Jan  5 10:00:00 2026
#

vendid=0x2c9
switchguid=0xa1(a1)
Switch\t3 "S-00000000000000a1"\t\t# "MF0;leaf1:MSB7800/U1" enhanced port 0 lid 1 lmc 0
[1]\t"H-0000000000000010"[1](11) \t\t# "oss1 HCA-1" lid 3 4xEDR
[3]\t"S-00000000000000a2"[3]\t\t# "leaf2" lid 2 4xEDR

vendid=0x2c9
switchguid=0xa2(a2)
Switch\t3 "S-00000000000000a2"\t\t# "leaf2" base port 0 lid 2 lmc 0
[1]\t"H-0000000000000020"[1](20) \t\t# "node7 HCA-1" lid 4 4xEDR
[3]\t"S-00000000000000a1"[3]\t\t# "MF0;leaf1:MSB7800/U1" lid 1 4xEDR

vendid=0x2c9
caguid=0x10
Ca\t2 "H-0000000000000010"\t\t# "oss1 HCA-1"
[1](11) \t"S-00000000000000a1"[1]\t\t# lid 3 lmc 0 "MF0;leaf1:MSB7800/U1" lid 1 4xEDR

vendid=0x2c9
caguid=0x20
Ca\t1 "H-0000000000000020"\t\t# "node7 HCA-1"
[1](20) \t"S-00000000000000a2"[1]\t\t# lid 4 lmc 0 "leaf2" lid 2 4xEDR
"""

_LEAF1, _LEAF2 = (0xA1, "MF0;leaf1:MSB7800/U1", 1), (0xA2, "leaf2", 2)
_OSS1, _NODE7 = (0x11, "oss1 HCA-1", 3), (0x20, "node7 HCA-1", 4)


def link_line(near, port, far=None, far_port=None):
    head = f'{near[0]:#018x} "{near[1]:>30}" {near[2]:6} {port:4}[  ] =='
    if not far:
        return f'{head}(                Down/ Polling)==>             [  ] "" ( )\n'
    peer = f'{far[0]:#018x} {far[2]:6} {far_port:4}[  ] "{far[1]}" ( )'
    return f"{head}( 4X      25.78125 Gbps Active/  LinkUp)==>  {peer}\n"


IBLINKINFO = "".join(
    link_line(*link)
    for link in (
        *((_LEAF1, 1, _OSS1, 1), (_LEAF1, 2), (_LEAF1, 3, _LEAF2, 3)),
        *((_LEAF2, 1, _NODE7, 1), (_LEAF2, 2), (_LEAF2, 3, _LEAF1, 3)),
        *((_OSS1, 1, _LEAF1, 1), (_NODE7, 1, _LEAF2, 1)),
    )
)

IBQUERYERRORS = """\
Errors for "oss1 HCA-1"
   GUID 0x11 port 1: [SymbolErrorCounter == 12] [PortXmitData == 2621440 (10.000MB)]
Errors for 0xa1 "MF0;leaf1:MSB7800/U1"
   GUID 0xa1 port ALL: [LinkDownedCounter == 7]
   GUID 0xa1 port 3: [LinkDownedCounter == 7]

## Summary: 4 nodes checked, 2 bad nodes found
##          8 ports checked, 2 ports have errors beyond threshold
## Thresholds:
## Suppressed:
"""

PERFQUERY = """\
# Port counters: Lid 3 port 1 (CapMask: 0x1400)
PortSelect:......................1
CounterSelect:...................0x1b01
SymbolErrorCounter:..............65535
CounterSelect2:..................0x00
PortXmitData:....................4294967295
# Port counters: Lid 1 port 2 (CapMask: 0x1400)
PortSelect:......................2
SymbolErrorCounter:..............9
PortXmitData:....................25
"""

IBSTAT = """\
CA 'mlx4_0'
\tCA type: MT4099
\tNumber of ports: 2
\tFirmware version: 2.42.5000
\tNode GUID: 0x0000000000000010
\tPort 1:
\t\tState: Initializing
\t\tPhysical state: LinkUp
\t\tRate: 40 (FDR10)
\t\tBase lid: 3
\t\tPort GUID: 0x0000000000000011
\t\tLink layer: InfiniBand
\tPort 2:
\t\tState: Down
\t\tPhysical state: Polling
\t\tRate: 10
\t\tBase lid: 0
\t\tPort GUID: 0x0000000000000012
\t\tLink layer: InfiniBand
"""


def sweep(topology=IBNETDISCOVER, errors=IBQUERYERRORS, links=IBLINKINFO):
    outputs = (("ibnetdiscover", topology, 0), ("ibqueryerrors", errors, 1), ("iblinkinfo", links, 0))
    return "".join(f"# fabric sweep: {tool}\n{text}# fabric sweep: status {status}\n" for tool, text, status in outputs)


ALL = {
    "fabric-sweep": sweep(),
    "ibnetdiscover": IBNETDISCOVER,
    "iblinkinfo": IBLINKINFO,
    "ibqueryerrors": IBQUERYERRORS,
    "perfquery": PERFQUERY,
    "ibstat": IBSTAT,
}
