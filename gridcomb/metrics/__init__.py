"""What makes one classifier better than another, and how a best is chosen."""
