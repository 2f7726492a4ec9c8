"""The search index and its rankings."""
