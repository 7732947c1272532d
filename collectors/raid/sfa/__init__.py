"""DDN SFA, through CIM-XML or through its command line."""

from collectors.raid.sfa._cli import SFA_CLI, looks_like_sfa_cli, parse_sfa_cli
from collectors.raid.sfa._join import join_sfa
from collectors.raid.sfa._source import SFA, looks_like_sfa, parse_sfa

__all__ = ["SFA", "SFA_CLI", "join_sfa", "looks_like_sfa", "looks_like_sfa_cli", "parse_sfa", "parse_sfa_cli"]
