"""One table of rules: profiles in, supports out."""
