"""Scorecards and forests: sums of tables and trees over each column's rank or level."""
