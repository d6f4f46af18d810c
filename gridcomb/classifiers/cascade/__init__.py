"""Classifiers in a row, each deciding what the one before was unsure of."""
