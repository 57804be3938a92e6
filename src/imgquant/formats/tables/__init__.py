"""Reading points from text tables and arrays."""
