"""The classifiers: tables in, profiles out."""
