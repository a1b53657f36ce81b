"""Scores overall, by label, and on in-vocabulary, OOV and unseen words.

An entity's count is that of its rarest word. Gold and predicted spans are each classed by their
own words, then matched exactly.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from spacy.morphology import Morphology
from spacy.scorer import PRFScore
from spacy.tokens import Span
from spacy.training import Example
from spacy.util import registry

from spacy_taskoov.models.span_groups import covered, read_spans
from spacy_taskoov.models.tokens import same_tokens
from spacy_taskoov.tasks.f1 import f1
from spacy_taskoov.text.lexicon import OOV_BELOW, Lexicon
from spacy_taskoov.text.nesting import inner_ranges

Range = tuple[int, int]

SUBSETS: dict[str, Callable[[int], bool]] = {
    "iv": lambda count: count >= OOV_BELOW,
    "oov": lambda count: count < OOV_BELOW,
    "unseen": lambda count: count == 0,
}


class Match(NamedTuple):
    """A range of reference tokens that has a gold label, a predicted label, or both."""

    example: int
    start: int
    stop: int
    gold: str | None
    predicted: str | None
    frequency: int  # In training, of the rarest word.


def match_entities(examples: Iterable[Example], lexicon: Lexicon) -> Iterator[Match]:
    """As in spaCy, a predicted span that touches an unlabelled token is neither right nor wrong."""
    rarest = partial(_rarest, lexicon)
    for number, example in enumerate(examples):
        golds = {(span.start, span.end): span for span in example.reference.ents}
        placed = [
            (place, span)
            for place, span in _placed_spans(example, example.predicted.ents)
            if all(token.ent_iob for token in example.reference[slice(*place)])
        ]
        # The parts of a split token share its range, and one of them may have the right label.
        right = {
            place for place, span in placed if place in golds and golds[place].label == span.label
        }
        for place, span in placed:
            gold = golds.get(place)
            if gold is None or (place in right and gold.label != span.label):
                yield Match(number, *place, None, span.label_, rarest(span))
            else:
                yield Match(number, *place, gold.label_, span.label_, rarest(golds.pop(place)))
        for gold in golds.values():
            yield Match(number, gold.start, gold.end, gold.label_, None, rarest(gold))


def match_spans(examples: Iterable[Example], lexicon: Lexicon, key: str) -> Iterator[Match]:
    """For a group of `doc.spans`. A wrong span that touches an unknown stretch is left out."""
    for number, example in enumerate(examples):
        reference, rows = example.reference, read_spans(example.reference, key)
        unknown = covered(rows, len(reference), known=False)
        # For each range of reference tokens, its gold labels and its predicted ones.
        sides: dict[Range, tuple[set, set]] = defaultdict(lambda: (set(), set()))
        for start, stop, label in rows:
            if label:
                sides[start, stop][0].add(label)
        for place, span in _placed_spans(example, example.predicted.spans.get(key, ())):
            if span.label_ in sides[place][0] or not unknown[slice(*place)].any():
                sides[place][1].add(span.label_)
        for (start, stop), (gold, found) in sides.items():
            frequency = _rarest(lexicon, reference[start:stop])
            right = [(label, label) for label in sorted(gold & found)]
            for pair in (*right, *zip_longest(sorted(gold - found), sorted(found - gold))):
                yield Match(number, start, stop, *pair, frequency)


def _rarest(lexicon: Lexicon, span: Span) -> int:
    return min((lexicon.count(token.text) for token in span if not token.is_space), default=0)


def _placed_spans(example: Example, found: Sequence[Span]) -> list[tuple[Range, Span]]:
    places = reference_ranges(example, [(span.start, span.end) for span in found])
    return [(place, span) for place, span in zip(places, found, strict=True) if place]


def reference_ranges(example: Example, ranges: Sequence[Range]) -> Sequence[Range | None]:
    """For each range of predicted tokens, that of the reference's tokens, if it has any."""
    if not ranges or same_tokens(example.x, example.y):
        return ranges
    aligned = (example.alignment.x2y[start:stop] for start, stop in ranges)
    return [(int(places[0]), int(places[-1]) + 1) if len(places) else None for places in aligned]


def match_tags(examples: Iterable[Example], lexicon: Lexicon, attribute: str) -> Iterator[Match]:
    """Whitespace and unlabelled tokens are left out."""
    count = cache(lexicon.count)
    for number, example in enumerate(examples):
        reference, strings = example.reference, example.predicted.vocab.strings
        golds, placed = reference.to_array(attribute).tolist(), _placed_tags(example, attribute)
        for token, gold, tags in zip(reference, golds, placed, strict=True):
            if gold and not token.is_space:
                place, frequency = (number, token.i, token.i + 1), count(token.text)
                main = gold if gold in tags else tags[0] if tags else 0
                yield Match(*place, reference.vocab.strings[gold], strings[main] or None, frequency)
                for other in tags:
                    if other and other != main:
                        yield Match(*place, None, strings[other], frequency)


def _placed_tags(example: Example, attribute: str) -> list[list[int]]:
    """Each reference token's predicted tags. As in spaCy: none if joined, and several if split."""
    tags = example.predicted.to_array(attribute).tolist()
    if same_tokens(example.x, example.y):
        return [[tag] for tag in tags]
    placed: list[list[int]] = [[] for _ in example.reference]
    aligned = example.alignment.x2y
    for token, tag in zip(example.predicted, tags, strict=True):
        places = aligned[token.i]
        if not token.is_space and len(places) == 1 and tag not in placed[places[0]]:
            placed[places[0]].append(tag)
    return placed


def tally(matches: Iterable[Match]) -> PRFScore:
    score = PRFScore()
    for match in matches:
        if match.gold == match.predicted:
            score.tp += 1
        else:
            score.fp += match.predicted is not None
            score.fn += match.gold is not None
    return score


def measures(counts: PRFScore) -> dict[str, float]:
    found, gold = counts.tp + counts.fp, counts.tp + counts.fn
    return {"p": counts.precision, "r": counts.recall, "f": float(f1(counts.tp, found, gold))}


def subset(matches: Sequence[Match], key: str) -> Sequence[Match]:
    """Those in one of SUBSETS, or all for the key ""."""
    return [match for match in matches if SUBSETS[key](match.frequency)] if key else matches


def by_label(matches: Sequence[Match]) -> dict[str, list[Match]]:
    """Each label's matches, as if it were the only label. The commonest gold label is first."""
    groups: dict[str, list[Match]] = defaultdict(list)
    for match in matches:
        is_right = match.gold == match.predicted
        if match.gold is not None:
            groups[match.gold].append(match if is_right else match._replace(predicted=None))
        if match.predicted is not None and not is_right:
            groups[match.predicted].append(match._replace(gold=None))
    sizes = Counter(match.gold for match in matches)
    return {label: groups[label] for label in sorted(groups, key=lambda x: (-sizes[x], x))}


@registry.scorers("spacy_taskoov.EntityScorer.v1")
def make_entity_scorer() -> Callable[..., dict[str, Any]]:
    return score_entities


@registry.scorers("spacy_taskoov.SpanScorer.v1")
def make_span_scorer() -> Callable[..., dict[str, Any]]:
    return score_spans


@registry.scorers("spacy_taskoov.TagScorer.v1")
def make_tag_scorer() -> Callable[..., dict[str, Any]]:
    return score_written_tags


@registry.scorers("spacy_taskoov.MorphScorer.v1")
def make_morph_scorer() -> Callable[..., dict[str, Any]]:
    return score_morphology


def score_morphology(examples: Iterable[Example], lexicon: Lexicon, **_: Any) -> dict[str, Any]:
    """The keys of `score_tags` for "morph" and "pos", `morph_per_feat` and `morph_micro_p/r/f`."""
    examples = list(examples)
    matches = list(match_tags(examples, lexicon, "MORPH"))
    by_feature = feature_scores(matches)
    scores = _tag_scores("morph", matches) | score_tags(examples, lexicon, "pos")
    scores["morph_per_feat"] = {name: measures(s) for name, s in by_feature.items()} or None
    for measure, value in measures(sum(by_feature.values(), PRFScore())).items():
        scores[f"morph_micro_{measure}"] = value if by_feature else None
    return scores


def feature_scores(matches: Iterable[Match]) -> dict[str, PRFScore]:
    """By feature, such as Case. As in spaCy, words with no gold features are left out."""
    scores: dict[str, PRFScore] = defaultdict(PRFScore)
    for pair, count in Counter((match.gold, match.predicted) for match in matches).items():
        gold, predicted = (Morphology.feats_to_dict(features or "") for features in pair)
        for name in {*gold, *predicted} if gold or pair[0] is None else ():
            is_right = gold.get(name) == predicted.get(name)
            scores[name].tp += count * is_right
            scores[name].fp += count * (name in predicted and not is_right)
            scores[name].fn += count * (name in gold and not is_right)
    return dict(sorted(scores.items()))


def score_written_tags(
    examples: Iterable[Example], lexicon: Lexicon, attribute: str, **_: Any
) -> dict[str, Any]:
    """`attribute` is the tagger's setting: "tag", "pos" or "both"."""
    examples, names = list(examples), ("tag", "pos") if attribute == "both" else (attribute,)
    return {k: v for name in names for k, v in score_tags(examples, lexicon, name).items()}


def score_entities(examples: Iterable[Example], lexicon: Lexicon, **_: Any) -> dict[str, Any]:
    """`ents_p/r/f`, the same for `ents_iv`, `ents_oov` and `ents_unseen`, and `ents_per_type`."""
    return _span_scores("ents", list(match_entities(examples, lexicon)))


def score_spans(
    examples: Iterable[Example], lexicon: Lexicon, spans_key: str, **_: Any
) -> dict[str, Any]:
    """The keys of `score_entities` for "spans_sc" or its like, and `spans_sc_inner_r`."""
    matches, name = list(match_spans(examples, lexicon, spans_key)), f"spans_{spans_key}"
    inner = tally(inner_matches(matches))
    return _span_scores(name, matches) | {f"{name}_inner_r": inner.recall if len(inner) else None}


def inner_matches(matches: Iterable[Match]) -> Iterator[Match]:
    """Those of gold spans that lie inside a longer gold span. `matches` are in example order."""
    for _, group in groupby((m for m in matches if m.gold), key=lambda match: match.example):
        golds = list(group)
        inner = inner_ranges(match[1:3] for match in golds)
        yield from (match for match in golds if match[1:3] in inner)


def _span_scores(name: str, matches: list[Match]) -> dict[str, Any]:
    scores: dict[str, Any] = {f"{name}_per_type": _per_type(matches)}
    for prefix, score in _by_subset(name, matches):
        for measure, value in measures(score).items():
            scores[f"{prefix}_{measure}"] = value if len(score) else None
    return scores


def score_tags(examples: Iterable[Example], lexicon: Lexicon, attribute: str) -> dict[str, Any]:
    """For "tag": `tag_acc`, `tag_iv_acc`, `tag_oov_acc`, `tag_unseen_acc` and `tag_per_type`."""
    return _tag_scores(attribute, list(match_tags(examples, lexicon, attribute.upper())))


def _tag_scores(attribute: str, matches: list[Match]) -> dict[str, Any]:
    scores: dict[str, Any] = {f"{attribute}_per_type": _per_type(matches)}
    for prefix, score in _by_subset(attribute, matches):
        scores[f"{prefix}_acc"] = measures(score)["f"] if len(score) else None
    return scores


def _by_subset(prefix: str, matches: list[Match]) -> Iterator[tuple[str, PRFScore]]:
    yield prefix, tally(matches)
    for key in SUBSETS:
        yield f"{prefix}_{key}", tally(subset(matches, key))


def _per_type(matches: list[Match]) -> dict[str, dict[str, float]] | None:
    groups = by_label(matches)
    return {label: measures(tally(groups[label])) for label in sorted(groups)} or None
