"""Trees of planes, of which a row meets only those on its own path."""
