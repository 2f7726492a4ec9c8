"""Language identification: the language under which a text costs the fewest bits."""

from textbits.models.detector.detector import Detector, detect, detect_many, languages
from textbits.models.detector.letters import letter_counts
from textbits.models.detector.results import Detection

__all__ = ["Detection", "Detector", "detect", "detect_many", "languages", "letter_counts"]
