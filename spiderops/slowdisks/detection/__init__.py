"""Slow disks from production counters. Plain functions over arrays; docs/slow-disks.md gives the method."""

from spiderops.slowdisks.detection._csv import read_trace
from spiderops.slowdisks.detection._detect import detect, detect_targets
from spiderops.slowdisks.detection._types import Detection, Finding, Limits, Member, SharedCause, Trace

__all__ = ["Detection", "Finding", "Limits", "Member", "SharedCause", "Trace", "detect", "detect_targets", "read_trace"]
