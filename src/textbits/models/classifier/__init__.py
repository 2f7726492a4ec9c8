"""Text classification, with every verdict explained in bits."""

from textbits.models.classifier.classifier import Classifier
from textbits.models.classifier.evaluation import Evaluation
from textbits.models.classifier.explanation import Explanation

__all__ = ["Classifier", "Evaluation", "Explanation"]
