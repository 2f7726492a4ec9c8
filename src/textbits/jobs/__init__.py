"""Whole tasks over a corpus."""
