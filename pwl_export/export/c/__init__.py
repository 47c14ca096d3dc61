"""The C header."""

from pwl_export.export.c.header import to_c
from pwl_export.export.c.size import flash_bytes

__all__ = ["flash_bytes", "to_c"]
