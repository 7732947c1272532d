"""The metrics whose sums over whole file systems, or over all ports or volumes, are stored."""

#: Fewer components than this are quick to read one by one.
LARGE = 200
_WAYS = ("read", "write")
SUMMED = {
    "ost": tuple(f"{way}_{name}" for way in _WAYS for name in ("bytes", "ops", "seconds", "latency")),
    "target": ("used_bytes", "available_bytes", "fullness"),
    "volume": ("read_bytes", "write_bytes"),
    "port": (
        *("transmit_bytes", "receive_bytes", "symbol_errors", "link_downs", "link_recoveries"),
        *("receive_errors", "transmit_discards"),
    ),
}
