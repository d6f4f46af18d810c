"""From a study to its tasks, as plain data."""
