"""Measurements of imgquant beside its peers. Run `python -m benchmarks --help`."""
