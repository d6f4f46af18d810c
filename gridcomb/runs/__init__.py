"""A stored run: its scores, its results, and the models that it can export."""
