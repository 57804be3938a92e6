"""Many inputs: find them, plan their outputs, run the jobs on an executor, and write."""
