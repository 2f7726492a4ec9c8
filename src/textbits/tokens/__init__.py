"""Normalisation, the scanner and the vocabulary."""
