"""Bytes to and from the model: images, PNG, .iqz, palette files and point tables."""
