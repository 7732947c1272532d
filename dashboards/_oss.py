from dashboards._board import COMPONENT_PAGE, Board, board_link, chart, chosen, table
from dashboards._overview import FILESYSTEM, IN_FILESYSTEM, server_choice
from dashboards._samples import ALL_BYTES, BANDWIDTH, FULLNESS, LATENCY, WAIT, Samples

_ON_SERVERS = f"kind = 'ost' AND {IN_FILESYSTEM} AND {chosen('server', 'oss')}"
_OSTS = Samples("ost", "targets", _ON_SERVERS)
_SERVICES = Samples("service", "components", f"service = 'ost_io' AND {chosen('host', 'oss')}")
_LABELS = 'id, name AS "OST", server AS "Server"'
_LINKS = {"OST": COMPONENT_PAGE, "Server": board_link("oss", "oss")}

BOARD = Board(
    "oss",
    "OSS and OST",
    variables=[
        FILESYSTEM,
        server_choice("oss", "ost"),
    ],
    panels=[
        chart("Bandwidth", _OSTS.lines(BANDWIDTH), "binBps", width=8),
        chart("Operations", _OSTS.lines({"read": "sum({read_ops})", "write": "sum({write_ops})"}), "iops", width=8),
        chart("Latency", _OSTS.lines(LATENCY), "s", width=8),
        chart(
            "Busiest servers",
            _OSTS.lines_by("server", ALL_BYTES, among_many=True),
            "binBps",
            about="An OST counts for the server that has it now, also before a failover.",
            link=board_link("oss", "oss", "${__field.name}"),
        ),
        chart("Longest wait for an I/O thread", _SERVICES.lines_by("host", WAIT, among_many=True), "s"),
        chart("Busiest OSTs", _OSTS.lines_by("name", ALL_BYTES, among_many=True), "binBps"),
        chart("Slowest OSTs to write to", _OSTS.lines_by("name", LATENCY["write"], among_many=True), "s"),
        table(
            "OSTs by write latency",
            _OSTS.ranking(_LABELS, {"Write": LATENCY["write"], "Read": LATENCY["read"], "Bandwidth": ALL_BYTES}),
            width=12,
            units={"Write": "s", "Read": "s", "Bandwidth": "binBps"},
            links=_LINKS,
        ),
        table(
            "Fullest OSTs, on average over the range",
            Samples("target", "targets", _ON_SERVERS).ranking(
                _LABELS, {"Full": FULLNESS, "Available": "sum({available_bytes})"}
            ),
            width=12,
            units={"Full": "percentunit", "Available": "bytes"},
            links=_LINKS,
        ),
    ],
)
