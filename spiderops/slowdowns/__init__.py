"""Which jobs slow a file system down, and how."""
