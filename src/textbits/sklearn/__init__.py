"""Estimators for scikit-learn: its text vectorizers on our kernels, and our classifier."""

from textbits.core.errors import require_extra

require_extra("sklearn", "sklearn", "textbits.sklearn")

from textbits.sklearn.classifier import TextClassifier  # noqa: E402
from textbits.sklearn.vectorizers import CountVectorizer, TfidfVectorizer  # noqa: E402

__all__ = ["CountVectorizer", "TextClassifier", "TfidfVectorizer"]
