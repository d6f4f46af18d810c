"""The experiments of the thesis, on MNIST: `python -m results.reproduce`."""
