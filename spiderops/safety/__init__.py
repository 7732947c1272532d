"""Whether a part can be taken offline without losing redundancy or service."""
