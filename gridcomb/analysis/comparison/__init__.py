"""Comparing methods over many data sets."""
