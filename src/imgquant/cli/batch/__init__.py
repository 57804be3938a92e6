"""Many inputs: find them, plan their outputs, run the work and write it. Knows no command."""
