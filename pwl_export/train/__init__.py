"""Trainers. Each works in floating point and ends by freezing to a `Model`."""
