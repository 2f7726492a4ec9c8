"""TF-IDF."""
