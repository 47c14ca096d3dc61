"""SQL, as a staged query or as one expression."""

from pwl_export.export.sql.statement import read_options, to_sql

__all__ = ["read_options", "to_sql"]
