"""A fake site that speaks the real protocols on loopback. Only the demo, tests and benchmarks use it."""

from spiderops.simulator._faults import FAULT_KINDS, FaultBook
from spiderops.simulator._setup import Ports, is_listening, prepare_site, prepared_layout

__all__ = ["FAULT_KINDS", "FaultBook", "Ports", "is_listening", "prepare_site", "prepared_layout"]
