"""Jobs: what each did, and whose it is."""
