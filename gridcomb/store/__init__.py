"""Keys, and the artifacts that they name."""
