"""The weekly replacement report, and hardware failures over the years."""
