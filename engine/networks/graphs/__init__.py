"""Other forms of a network, made from its ONNX file on first use. Needs `onnx`, never PyTorch."""
