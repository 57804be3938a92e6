"""Reading images: one reader per kind of file, behind `frames.open_frames`."""
