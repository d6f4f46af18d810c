"""The scikit-learn faces of the library."""
