"""Ways to run the network: ONNX Runtime on a CPU, or torch anywhere."""
