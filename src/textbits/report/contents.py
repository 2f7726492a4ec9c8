"""What each page says: the findings, then the figures with a sentence each, then the tables."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from textbits.core.display import Section, show
from textbits.core.table import Table
from textbits.counts.counts import Counts
from textbits.jobs.compare import Comparison
from textbits.jobs.filter import Summary
from textbits.jobs.filter.summary import column_of
from textbits.jobs.profile import WORDS_LISTED, Profile
from textbits.report import charts, heatmaps
from textbits.report.axes import COLOURS, label_rows, percent, short_label, short_names, styled_axes
from textbits.report.reasons import meaning_of

_BARS = WORDS_LISTED
_SHIFTS = 20
_TERMS = 40
_LANGUAGES = 20


class Panel(NamedTuple):
    """A figure: `draw(ax=...)` plots it, `height` inches high."""

    title: str
    sentence: str
    draw: Callable[..., object]
    height: float = 3.5


class Page(NamedTuple):
    """A whole report. `figures` are pairs of a headline number and what it is.

    If its tables hold `passages`, each takes the page's width, and its text is wrapped, not cut.
    """

    title: str
    findings: list[str]
    figures: list[tuple[str, str]]
    panels: list[Panel]
    sections: list[Section]
    passages: bool = False


def profile_page(profile: Profile) -> Page:
    """The page of `analyze`. What the corpus is too small for is left out."""
    leading = (f"{code} ({100 * share:.3g}%)" for code, share in profile.languages.items())
    findings = [
        profile.headline(),
        f"Main languages, by share of documents: {', '.join(islice(leading, 3))}.",
    ]
    if terms := profile.as_written(profile.about.term[:6]):
        findings.append(f"It uses {_quoted(terms)} far more than its language in general.")
    if terms := profile.as_written(profile.keywords.term[:5]):
        where = "passages" if profile.keywords_by_passage else "documents"
        findings.append(f"The terms that best tell its {where} apart are {_quoted(terms)}.")
    figures = [
        (show(profile.words), "words"),
        (show(profile.vocabulary), "distinct words"),
        *(
            (f"{bits:.2f}", f"bits per {unit[:-1]}, held out")
            for unit, bits in reversed(profile.held_out.items())
        ),
    ]
    panels = _word_panels(profile) + _letter_panels(profile)
    return Page(
        "Profile of a corpus", findings, figures, panels, profile.sections(beside_charts=True)
    )


def comparison_page(result: Comparison) -> Page:
    """The page of `compare`."""
    a, b, chance = result.a, result.b, result.baseline
    names = short_names([a.name, b.name], 40)
    findings = [chance.sentence]
    for side, name in zip("ab", names, strict=True):
        leading = result.top(5, side=side)
        if chance.significant and (terms := leading.term[: np.count_nonzero(leading.bits)]):
            findings.append(f"More frequent in {_isolated(name)}: {_quoted(terms)}.")
    figures = [
        (f"{result.js:.3g}", "bits apart"),
        (f"{chance.mean:.3g}", "expected by chance"),
        (chance.p_text.removeprefix("= "), "p-value"),
        (f"{result.cosine:.3f}", "cosine similarity"),
    ]
    name_a, name_b = (_isolated(short_label(side.name, 200)) for side in (a, b))
    measures = (
        f"A is {name_a} and B is {name_b}. "
        f"Cross-entropy and KL add {result.pseudocount} to each count of the other side, "
        "which keeps them finite."
    )
    terms_meaning = (
        "The bits of all terms add up to the divergence; robust_bits is what remains without the "
        "document that helps the term most. g2 is the log-likelihood, log_ratio is above 0 where "
        "A uses the term more, and dispersion runs from 0, evenly spread, to 1, all in one place."
    )
    sections = [
        Section("The two sides", measures, result.measures()),
        Section("Leading terms", terms_meaning, result.top(_TERMS)),
    ]
    title = " against ".join(map(_isolated, names))
    return Page(title, findings, figures, _comparison_panels(result), sections)


def summary_page(summary: Summary) -> Page:
    """The page of `filter`. An empty table is left out."""
    figures = [
        (show(summary.documents), "documents read"),
        (show(summary.kept), "documents kept"),
        (f"{summary.bytes / 1e6:,.2f} MB", "of text read"),
        (f"{summary.kept_bytes / 1e6:,.2f} MB", "of text kept"),
    ]
    panels, sections, rules = [], [], summary.by_reason()
    if len(rules):
        meaning = "A document counts only for the first rule that it fails."
        explained = {"reason": rules.reason, "meaning": list(map(meaning_of, rules.reason))}
        sections.append(Section("Dropped by each rule", meaning, Table(explained | rules.columns)))
        for unit in ("documents", "bytes"):
            draw = partial(_shares, rules.reason, rules[f"% of {unit}"] / 100)
            sentence = f"Each rule's share of all the {unit} read."
            panels.append(Panel(f"Dropped {unit}", sentence, draw, 2 + 0.2 * len(rules)))
    if len(summary.languages):
        meaning = f"Documents and bytes, for up to {_LANGUAGES} languages."
        sections.append(Section("Kept in each language", meaning, summary.languages[:_LANGUAGES]))
    for reason, dropped in summary.reasons.items():
        own = summary.examples.take([each == reason for each in summary.examples.reason])
        if len(own):
            scores = [show(score) for score in own.score]
            table = Table({"text": own.text, column_of(reason): scores, "id": own.id})
            meaning = f"{meaning_of(reason)} Shown here: the first {len(own)} of {dropped:,}."
            sections.append(Section(f"Dropped for {reason}", meaning.strip(), table))
    findings = [summary.headline()]
    return Page("What the filter kept", findings, figures, panels, sections, passages=True)


def _comparison_panels(result: Comparison) -> list[Panel]:
    a, b, chance, unit = result.a, result.b, result.baseline, result.unit
    shifts = result.top(_SHIFTS)
    shared = np.count_nonzero((a.counts > 0) & (b.counts > 0))
    return [
        Panel(
            "Against chance",
            f"The {chance.shuffled} of both sides were pooled and shuffled "
            f"{len(chance.divergences):,} times; 95% of the permutations were {chance.low:.3g} to "
            f"{chance.high:.3g} bits apart. {result.caveat}",
            partial(charts.baseline, result),
            1.5,
        ),
        Panel(
            "What sets them apart",
            f"These {len(shifts)} {unit}s carry {shifts.bits.sum() / (result.js or 1):.0%} of the "
            "divergence. A bar points to the side that uses the term more, and its pale end "
            "comes from one document or passage.",
            partial(charts.word_shift, result, _SHIFTS),
            4.4,
        ),
        Panel(
            f"Commonest {unit}s",
            f"The sides have {shared:,} {unit}s in common, of {a.vocabulary:,} in A and "
            f"{b.vocabulary:,} in B. Bars are shares, so the texts' sizes do not matter.",
            partial(charts.frequencies, result, _BARS),
            4.4,
        ),
        Panel(
            "Rank and frequency",
            "A straight line is Zipf's law. The steeper it is, the more a text leans on its "
            f"commonest {unit}s.",
            partial(charts.rank_frequency, result),
        ),
        Panel(
            "Vocabulary growth",
            f"Distinct {unit}s in a random sample of each size. At equal sizes, the higher curve "
            "is the richer vocabulary.",
            partial(charts.vocabulary_growth, result),
        ),
    ]


def _word_panels(profile: Profile) -> list[Panel]:
    if not profile.words:
        return []
    panels = []
    if len(profile.about):
        sentence = (
            "These words are found all through the corpus, and far more often than in its "
            "language in general."
        )
        panels.append(Panel("What it is about", sentence, partial(charts.subjects, profile)))
    if len(profile.keywords):
        where = "passages" if profile.keywords_by_passage else "documents"
        sentence = f"These terms are frequent, yet found in few {where}, which they tell apart."
        if not profile.keywords_by_passage:
            sentence += (
                f" An average word tells H(B) = {profile.documentary_entropy:.3f} bits about "
                "which document it is in."
            )
        panels.append(Panel("Most telling terms", sentence, partial(charts.keywords, profile)))
    if profile.held_out:
        sentence = f"{profile.entropy_sentence()} More text would lower the points on the right."
        panels.append(
            Panel("Entropy by order", sentence, partial(charts.entropy_by_order, profile))
        )
    panels.append(_commonest("word", profile, profile.word_counts))
    for title, law, draw in (
        ("Rank and frequency", profile.zipf_sentence(), charts.rank_frequency),
        ("Vocabulary growth", profile.heaps_sentence(), charts.vocabulary_growth),
    ):
        panels.append(Panel(title, law, partial(draw, profile)))
    return panels


def _letter_panels(profile: Profile) -> list[Panel]:
    panels = (
        [_commonest("letter", profile, profile.letter_counts)]
        if profile.letter_counts.total
        else []
    )
    for best in profile.letter_pairs.table(1, order=2):
        first, second = best.symbol
        following = profile.letter_pairs.conditional(second, given=first)
        pairs = (
            f"The commonest pair of letters is {_quoted([first + second])}, at "
            f"{best.frequency:.1%} of all pairs. Pairs run across words; darker is more frequent."
        )
        rows = (
            f"Each row shows what comes after a letter: {_quoted([first])} is followed by "
            f"{_quoted([second])} {following:.0%} of the time."
        )
        panels += [
            Panel("Pairs of letters", pairs, partial(heatmaps.bigrams, profile), 3.8),
            Panel("The next letter", rows, partial(heatmaps.transitions, profile), 3.8),
        ]
    return panels


def _commonest(unit: str, profile: Profile, counts: Counts) -> Panel:
    table, source = counts.table(_BARS), profile if counts is profile.word_counts else counts
    first = profile.as_written(table.symbol[:1]) if source is profile else table.symbol[:1]
    sentence = (
        f"{_quoted(first)} comes first, and the bars together make up "
        f"{table.frequency.sum():.0%} of all {unit}s."
    )
    return Panel(f"Commonest {unit}s", sentence, partial(charts.frequencies, source, _BARS))


def _shares(names: list[str], shares: np.ndarray, *, ax: Axes) -> None:
    styled_axes(ax, grid="x").barh(np.arange(len(names)), shares, 0.76, color=COLOURS[0])
    ax.xaxis.set_major_formatter(percent)
    label_rows(ax, names)


def _quoted(terms: Sequence[object]) -> str:
    return ", ".join(f"“{_isolated(short_label(term, 40))}”" for term in terms)


def _isolated(text: str) -> str:
    """Keep right-to-left text from reordering the sentence around it."""
    return text if text.isascii() else f"\u2068{text}\u2069"
