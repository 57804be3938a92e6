"""The stages chained together, for inputs that are already read and options already checked."""
