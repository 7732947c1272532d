"""When it will fill, who fills it, and what can be purged."""
