"""Weighted k-means: points in, centers out. Nothing here knows of images."""
