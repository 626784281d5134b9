"""A real place: its buildings, the ray tracer that finds paths among them, and the files of those paths."""
