"""Corpus filtering: keep the documents that pass some rules, on threads or on a cluster."""

from textbits.jobs.filter.run import filter
from textbits.jobs.filter.summary import Summary

__all__ = ["Summary", "filter"]
