"""Colors and gray values to palettes and indices. Arrays only: nothing here knows of files."""
