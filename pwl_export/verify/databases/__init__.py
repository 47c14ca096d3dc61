"""Running SQL in real engines."""
