"""Trained models that a user takes away."""
