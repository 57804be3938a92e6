"""Writing the standard formats other than PNG."""
