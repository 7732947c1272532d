"""Setting a site up: trying its sources, drafting its file, and what its servers need installed. No database."""

from spiderops.polling.doctor._draft import draft_site_file
from spiderops.polling.doctor._findings import Finding, findings
from spiderops.polling.doctor._forced_command import authorized_keys_line, forced_command
from spiderops.polling.doctor._sudoers import sudoers
from spiderops.polling.doctor._trials import Cost, Visit, costs, only_nodes, survey_site, try_site

__all__ = [
    "Cost",
    "Finding",
    "Visit",
    "authorized_keys_line",
    "costs",
    "draft_site_file",
    "findings",
    "forced_command",
    "only_nodes",
    "sudoers",
    "survey_site",
    "try_site",
]
