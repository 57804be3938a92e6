"""`--paper`: turning a scan or a photograph of a page into white paper and a few inks."""
