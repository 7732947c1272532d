from dashboards._board import COMPONENT_PAGE, Board, Panel, chart, choice, chosen, table
from dashboards._samples import Samples

_PORTS = Samples("port", "components", f"kind = 'port' AND {chosen('host', 'host')}")
_SWITCH_PORTS = Samples("switch_port", "components", "kind = 'switch_port'")
_ALL_BYTES = "sum({transmit_bytes}) + sum({receive_bytes})"
_ERRORS = {
    name.replace("_", " ").capitalize(): f"sum({{{name}:total}})"
    for name in ("symbol_errors", "link_downs", "link_recoveries", "receive_errors", "transmit_discards")
}


def _error_table(title: str, ports: Samples, errors: dict[str, str]) -> Panel:
    having = f"greatest({', '.join(errors.values())}) > 0"
    return table(title, ports.ranking('id, name AS "Port"', errors, having=having), links={"Port": COMPONENT_PAGE})


BOARD = Board(
    "infiniband",
    "InfiniBand",
    variables=[
        choice(
            "host",
            "Host",
            "SELECT DISTINCT host FROM grafana.components WHERE kind = 'port' AND host IS NOT NULL ORDER BY 1",
        )
    ],
    panels=[
        _error_table("Adapters with errors", _PORTS, _ERRORS),
        chart("Traffic", _PORTS.lines({"sent": "sum({transmit_bytes})", "received": "sum({receive_bytes})"}), "binBps"),
        chart("Errors", _PORTS.lines(_ERRORS), "short"),
        chart("Busiest adapters", _PORTS.lines_by("name", _ALL_BYTES, among_many=True), "binBps"),
        chart(
            "Most congested adapters",
            _PORTS.lines_by("name", "sum({transmit_wait})", among_many=True),
            "short",
            about="Ticks a second in which a port had data and could not send it.",
        ),
        _error_table(
            "Switch ports with errors, if the fabric is swept",
            _SWITCH_PORTS,
            _ERRORS | {"Adapter's symbol errors": "sum({peer_symbol_errors:total})"},
        ),
        chart("Busiest switch ports", _SWITCH_PORTS.lines_by("name", _ALL_BYTES, among_many=True), "binBps"),
        chart(
            "Most congested switch ports",
            _SWITCH_PORTS.lines_by("name", "sum({transmit_wait})", among_many=True),
            "short",
        ),
    ],
)
