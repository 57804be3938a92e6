"""One module for each command: its options, its work on one input, and its wording."""
