"""Name lists as an annotator: their matches, and the phrases that look like those."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spacy_taskoov.annotators.name_model import chances_of_listing, label_scores
from spacy_taskoov.annotators.phrases import LONGEST, Phrases, numbered
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.threads import one_thread
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.name_lists import NameLists
from spacy_taskoov.text.names import ListId, NameList
from spacy_taskoov.text.schemes import FREE, BiluoScheme, Spans

LEAST_NAMES = 10  # Fewer different names in the text say too little about the others.
_COMMON_WORDS, _SHORT = 100, 3  # A word that is this common and this short is no name by itself.
_WRONGLY_LISTED = 0.005  # P(a phrase is listed | it is no name), over that for a name.
_LIST_TRUST = 4.0  # Added to the log probability of a label that the list gives.
_NAME, _DOUBT = 0.3, 0.15  # The least probabilities of a name, and of tokens left unknown.
_MENTION_BANDS = (2, 5)
_PRIOR_NAMES = 10


class ListLabels(NamedTuple):
    tags: np.ndarray  # [tokens], with FREE where it is in doubt.
    matches: Spans  # Those of the lists alone.
    completeness: float  # The estimated share of the text's different names that are listed.


def by_label(lists: Mapping[ListId, NameList]) -> dict[ListId, NameList]:
    """One list for each label. A list that has no labels is labelled with its file's name."""
    merged: dict[ListId, NameList] = {}
    for key, names in lists.items():
        own = merged.setdefault(ListId("", key.label or key.file), NameList(names.place))
        own.keys |= names.keys
        own.patterns += names.patterns
    return merged


@one_thread()
def label_from_lists(text: Batch, lists: NameLists) -> ListLabels:
    """The tags are those of a BiluoScheme that has a label for each list, in their order."""
    matches, bits = _matches(text, lists)
    spelled = zip(matches.starts.tolist(), matches.stops.tolist(), strict=True)
    if (count := len({tuple(text.index[a:b]) for a, b in spelled})) < LEAST_NAMES:
        raise TaskoovError(
            f"The text holds {count} of the listed names, and learning from them takes at least "
            f"{LEAST_NAMES}. Give more text or more names, and check the list's column of names."
        )
    phrases = Phrases(text, matches, _is_function_word(text))
    places = np.full(len(text), len(bits))
    places[matches.starts] = np.arange(len(bits))
    match = places[phrases.starts]
    is_listed = np.append(matches.stops, 0)[match] == phrases.stops
    own_bits = np.append(bits, 0)[match] * is_listed
    chances, completeness = _chances_of_names(phrases, is_listed)

    asked = np.flatnonzero(is_listed | (chances >= _DOUBT))
    given = own_bits[asked, None] >> np.arange(len(lists.ids)) & 1
    scores = label_scores(phrases, asked, given) + _LIST_TRUST * given
    is_long = matches.stops - matches.starts > LONGEST
    found = Spans(
        np.append(phrases.starts[asked], matches.starts[is_long]),
        np.append(phrases.stops[asked], matches.stops[is_long]),
        np.append(scores.argmax(axis=1), matches.labels[is_long]),
    )
    chances = np.append(chances[asked], np.ones(is_long.sum()))
    return ListLabels(_tags(found, chances, len(text)), matches, completeness)


def new_names(text: Batch, found: Spans, lists: NameLists) -> Counter[tuple[str, int]]:
    """How often each name that no list has was found, with its label."""
    matches = lists.find(text)
    listed = set(zip(matches.starts.tolist(), matches.stops.tolist(), strict=True))
    return Counter(
        (" ".join(text.words[word] for word in text.index[start:stop]), label)
        for start, stop, label in np.column_stack(found[:3]).tolist()
        if (start, stop) not in listed
    )


def _matches(text: Batch, lists: NameLists) -> tuple[Spans, np.ndarray]:
    """The longest matches, and the [matches] lists that have each, as bits.

    Where the text itself tells "Bill" from "bill", a list's "Bill" does not match the second.
    """
    found = lists.find(text)
    is_lower = np.array([word.islower() for word in text.words])[text.index]
    is_other_case = (found.same_case == 0) & is_lower[found.starts] & is_lower[found.stops - 1]
    caseless = numbered(map(str.lower, text.words))
    names = (
        caseless[text.index[found.starts]] * len(caseless) + caseless[text.index[found.stops - 1]]
    )
    is_telling = (found.same_case > 0) & ~np.isin(
        found.starts, text.lengths.cumsum() - text.lengths
    )
    others = np.append(0, np.cumsum(~_is_function_word(text)))
    is_kept = ~(is_other_case & np.isin(names, names[is_telling]))
    is_kept &= others[found.stops] > others[found.starts]
    sizes = found.stops - found.starts
    kept = _apart(found.starts, found.stops, sizes * is_kept, len(text))
    bits = np.where(found.same_case, found.same_case, found.lists)[kept]
    first_lists = np.log2(bits & -bits).astype(np.int64)
    return Spans(found.starts[kept], found.stops[kept], first_lists), bits


def _is_function_word(text: Batch) -> np.ndarray:
    """[tokens] flags for punctuation, and for short and common words such as "the"."""
    commonest = np.argsort(-np.bincount(text.index), kind="stable")[:_COMMON_WORDS].tolist()
    words = (text.words[place] for place in commonest)
    common = {word for word in words if len(word) <= _SHORT and (word.islower() or word.isdigit())}
    flags = [
        word[0].lower() + word[1:] in common or not any(map(str.isalnum, word))
        for word in text.words
    ]
    return np.array(flags)[text.index]


def _chances_of_names(phrases: Phrases, is_listed: np.ndarray) -> tuple[np.ndarray, float]:
    """The [phrases] probabilities of being a name, and the share of the names that are listed."""
    listing = chances_of_listing(phrases, is_listed)
    listing = (listing + phrases.pooled(listing)) / 2
    weights = 1 / phrases.mentions
    listed, total = _among_the_surest(listing, is_listed, weights)
    overall = listed / total
    # Real lists have more of the common names than of the rare ones.
    bands, shares = np.digitize(phrases.mentions, _MENTION_BANDS), np.zeros(len(phrases))
    for band in np.unique(bands):
        own = bands == band
        listed, total = _among_the_surest(listing[own], is_listed[own], weights[own])
        shares[own] = (listed + _PRIOR_NAMES * overall) / (total + _PRIOR_NAMES)
    prior = np.minimum(listing / np.maximum(shares, 0.05), 0.99)
    if_name = prior * np.where(is_listed, 1, 1 - shares)
    if_not = (1 - prior) * np.where(is_listed, _WRONGLY_LISTED, 1)
    return if_name / (if_name + if_not), float(overall)


def _among_the_surest(
    listing: np.ndarray, is_listed: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """How many of the phrases that look most like names are listed, and how many those are.

    They are nearly all names, so this tells how complete the list is.
    """
    order = np.argsort(-listing)
    surest = order[: np.searchsorted(weights[order].cumsum(), weights[is_listed].sum() / 2) + 1]
    return (weights * is_listed)[surest].sum(), weights[surest].sum()


def _tags(found: Spans, chances: np.ndarray, tokens: int) -> np.ndarray:
    """The tags of the likeliest names that do not overlap. Other likely tokens are unknown."""
    labels, begins, is_unknown = (
        np.full(tokens, FREE),
        np.zeros(tokens, bool),
        np.zeros(tokens, bool),
    )
    for start, stop in np.column_stack(found[:2])[chances >= _DOUBT].tolist():
        is_unknown[start:stop] = True
    merits = chances * (found.stops - found.starts) * (chances >= _NAME)
    kept = _apart(found.starts, found.stops, merits, tokens)
    for start, stop, label in np.column_stack(found[:3])[kept].tolist():
        labels[start:stop], begins[start] = label, True
    return np.where(is_unknown & (labels == FREE), FREE, BiluoScheme.encode(labels, begins))


def _apart(starts: np.ndarray, stops: np.ndarray, merits: np.ndarray, tokens: int) -> np.ndarray:
    """The places of the spans with some merit that overlap no better one that is kept."""
    order = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]
    is_taken, kept = [False] * tokens, []
    for place, start, stop in np.column_stack([order, starts[order], stops[order]]).tolist():
        if not any(is_taken[start:stop]):
            is_taken[start:stop] = [True] * (stop - start)
            kept.append(place)
    return np.array(kept, np.int64)
