"""The ONNX graph."""

from pwl_export.export.onnx.build import to_onnx

__all__ = ["to_onnx"]
