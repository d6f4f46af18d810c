"""Figures, as plain `matplotlib.figure.Figure`s: pyplot and its state are never touched."""
