"""Running the exported files themselves, and comparing their answers with Python's."""

from pwl_export.verify.check import verify_exports
from pwl_export.verify.report import Report

__all__ = ["Report", "verify_exports"]
