"""What exists, how it is connected, and what was last heard of it."""
