"""Turning a plain ONNX file into a self-describing model."""
