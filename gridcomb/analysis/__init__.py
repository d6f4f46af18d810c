"""Results in, Dataset or figure out."""
