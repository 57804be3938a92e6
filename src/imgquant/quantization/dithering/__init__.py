"""Error diffusion and ordered dithering. Start with `ditherer.py`."""
