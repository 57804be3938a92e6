"""The .iqz format, which docs/format.md specifies."""
