"""Splitting an image into classes. Start with `pipeline.py`."""
