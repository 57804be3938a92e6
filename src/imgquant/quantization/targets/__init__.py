"""The search behind `--quality`, `--max-bytes` and `--min-psnr`. Start with `search.py`."""
