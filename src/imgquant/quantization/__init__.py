"""Reducing an image to a palette. Start with `pipeline.py`."""
