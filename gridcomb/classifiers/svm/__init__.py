"""Support vector machines: solver, search, calibration and multi-class decoding."""
