"""What each of `filter`'s reasons means, for a reader who has not got the manual at hand."""

from textbits.jobs.quality.repeats import LONGEST, LONGEST_TOP

_MEANINGS = {
    "length": "Too few characters, or too many.",
    "language": "In another language.",
    "confidence": "Its language is not certain.",
    "share": "Too much of it is in other languages.",
    "entropy": "Too repetitive.",
    "characters": "Empty.",
    "duplicate_paragraphs": "Too many paragraphs repeat within the document.",
    "duplicate_paragraph_characters": "Too much text is in paragraphs that repeat within it.",
    "duplicate_lines": "Too many lines repeat within the document.",
    "duplicate_line_characters": "Too much text is in lines that repeat within it (Gopher).",
    **{
        f"top_{n}gram": f"One run of {n} words fills too much of it."
        for n in range(2, LONGEST_TOP + 1)
    },
    **{
        f"duplicate_{n}grams": f"Too much text is in runs of {n} words that repeat within it."
        for n in range(LONGEST_TOP + 1, LONGEST + 1)
    },
    "words": "Too few words, or too many.",
    "word_length": "Its words are too short or too long, on average.",
    "hashes": "Too many # signs.",
    "ellipses": "Too many ellipses (...).",
    "bullet_lines": "Too many lines start with a bullet.",
    "ellipsis_lines": "Too many lines end in an ellipsis (...).",
    "alphabetic_words": "Too many numbers and signs among its words.",
    "stop_words": "Too few common words, such as the and of.",
    "lorem_ipsum": "It has the filler text lorem ipsum.",
    "curly_brackets": "It has a curly bracket, as code does.",
    "sentences": "Too few sentences.",
    "punctuated_lines": "Too few lines end a sentence.",
    "short_lines": "Too many short lines.",
    "repeated_characters": "Too much text is in lines that repeat within it (FineWeb).",
    "line_breaks": "Too many line breaks per word, as in a list.",
    "label": "The classifier gave it another label.",
    "probability": "The wanted label is not likely enough.",
    "unknown": "Too many tokens are new to the language model.",
    "ratio": "Too unlike the text of the target model.",
    "perplexity": "Too unlikely under the language model.",
    "overlap": "It shares a passage with the excluded texts.",
    "duplicate": "A copy, or nearly, of an earlier document.",
    "emptied": "The edits left nothing of it.",
}


def meaning_of(reason: str) -> str:
    """A sentence. A classifier's reasons may start with its name, and a user's rule has none.

    >>> meaning_of("spam_label"), meaning_of("digits")
    ('The classifier gave it another label.', '')
    """
    ending = reason.rpartition("_")[2]
    return _MEANINGS.get(ending if ending in ("label", "probability") else reason, "")
