"""Which OSTs a new job or file should use."""
