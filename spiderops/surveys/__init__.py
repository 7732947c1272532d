"""Benchmark runs: their bins, and performance over the years."""
