"""Entropy and divergence: arrays in, numbers out."""
