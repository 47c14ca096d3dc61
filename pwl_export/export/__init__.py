"""Exporters: a `Model` in, text or a graph out."""
