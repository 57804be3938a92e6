"""Measures for test_tuning.py. Each is a cost, so less is better, and none is a time."""
