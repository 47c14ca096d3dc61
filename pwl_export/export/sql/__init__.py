"""SQL, as a staged query or as one expression."""

from pwl_export.export.sql.form import Form
from pwl_export.export.sql.statement import export_sql, read_options

__all__ = ["Form", "export_sql", "read_options"]
