"""Which rules win on 33 public tables, and how gain changes with training size."""
