"""InfiniBand adapters and their counters."""
