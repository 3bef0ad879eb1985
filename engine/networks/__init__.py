"""The detector, the reader, the matte and the restorer, on TensorRT, PyTorch or ONNX Runtime."""

from .backend import open_backend

__all__ = ["open_backend"]
