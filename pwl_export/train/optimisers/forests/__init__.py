"""Scorecards and forests: sums of tables and trees over each column's rank or level."""

from pwl_export.train.optimisers.forests.classifiers import ForestClassifier, ScorecardClassifier, TableClassifier

__all__ = ["ForestClassifier", "ScorecardClassifier", "TableClassifier"]
