"""Exact counts of n-grams and of terms in documents."""
