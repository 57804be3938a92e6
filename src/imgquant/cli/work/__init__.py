"""What each command does with one input. These modules load NumPy, and run in the workers."""
