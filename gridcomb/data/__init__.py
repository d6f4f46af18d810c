"""Readers, named data sets and splits."""
