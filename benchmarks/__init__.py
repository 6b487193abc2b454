"""Measurements beside other tools. See docs/benchmarks.md."""
