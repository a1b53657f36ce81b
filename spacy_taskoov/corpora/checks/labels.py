"""Faults in labels that are best reported while their lines are still known."""

from collections.abc import Iterable, Iterator

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.morphology import (
    NO_FEATURES,
    UNKNOWN_FEATURES,
    join_label,
    normal_label,
    split_label,
)


def checked_labels(sentences: Iterable[Record], task: Task) -> Iterator[Record]:
    """Refuse more labels than a model can hold. Feature sets are put in their normal form."""
    seen: set[str | None] = {None}
    first = None
    for sentence in sentences:
        first = first or sentence
        if task.has_features and sentence.tags:
            tags = enumerate(sentence.tags)
            sentence.tags = [tag and _feature_set(tag, sentence, i) for i, tag in tags]
        labels = [*enumerate(sentence.tags or ()), *((e.start, e.label) for e in sentence.entities)]
        for word, label in labels:
            seen.add(label)
            if len(seen) - 1 > task.scheme.max_labels:
                raise TaskoovError(
                    f"{_place(sentence, word)}: the label {quote(label)} is one more than the "
                    f"limit of {task.scheme.max_labels:,} different labels. Check that --column "
                    "names the labels."
                )
        yield sentence
    if task.spans_key and first and len(seen) == 1:
        raise TaskoovError(
            f"{first.place}: no text from here on has a labelled span that fits its tokens. Check "
            "that --task and --column name the labels you mean, and see --misaligned."
        )
    found = (split_label(label)[1] for label in seen if label)
    if task.has_features and first and set(found) <= {NO_FEATURES, UNKNOWN_FEATURES}:
        raise TaskoovError(
            f"{first.place}: no word from here on has morphological features, such as "
            "Case=Nom|Number=Sing in the FEATS column. For parts of speech alone, use --task pos."
        )


def _feature_set(label: str, sentence: Record, word: int) -> str | None:
    if label == UNKNOWN_FEATURES:
        return None
    pos, features = split_label(label)
    try:
        if features != UNKNOWN_FEATURES:
            pos, features = split_label(normal_label(label))
    except ValueError as error:
        raise TaskoovError(
            f"{_place(sentence, word)}: the features are malformed: {error}. Expected pairs such "
            "as Case=Nom|Number=Sing, or _ for none."
        ) from None
    if pos and pos not in UPOS_TAGS:
        raise TaskoovError(
            f"{_place(sentence, word)}: {quote(pos)} is not a Universal POS tag, so `pos_` cannot "
            "hold it. Mend it, or put _ in its place."
        )
    return join_label(pos, features)


def _place(sentence: Record, word: int) -> str:
    return f"{sentence.source}, line {sentence.lines[word]}" if sentence.lines else sentence.place
