"""Servers that run the sources' commands themselves: the script that does it, and the capture that it writes."""

from collectors.push._capture import MAX_CAPTURE_BYTES, Reply, capture_format, read_replies
from collectors.push._script import push_script

__all__ = ["MAX_CAPTURE_BYTES", "Reply", "capture_format", "push_script", "read_replies"]
