"""Markov language models: training, scoring, generation and the ARPA format."""

from textbits.models.lm.model import LanguageModel

__all__ = ["LanguageModel"]
