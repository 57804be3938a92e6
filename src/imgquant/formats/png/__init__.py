"""PNG: its chunks, its compressed rows, the metadata that can be carried, and writing it."""
