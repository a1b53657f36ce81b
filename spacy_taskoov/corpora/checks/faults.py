"""Faults in training data that are better named before training than found after it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from spacy_taskoov.corpora.checks.profile import Profile
from spacy_taskoov.corpora.findings import listed
from spacy_taskoov.corpora.formats.schemes import OUTSIDE_NAMES
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.tasks import get_task

if TYPE_CHECKING:
    from spacy.tokens import Doc

_MANY_LABELS = 500
_LONG_SENTENCE = 2_000
_FEW_ENTITIES = 100
_FEW_TAGGED = 0.1
_SHORT_NAMES = {"person": "per", "location": "loc", "organization": "org", "organisation": "org"}


def check_data(
    train: Iterable["Doc"], dev: Iterable["Doc"] | None, task: str, outside: str | None = None
) -> list[str]:
    """Raise if training on these gold Docs cannot work, and otherwise return warnings.

    `outside` is the tag that the user has said means "no entity", if any.
    """
    train_profile = Profile(train, task)
    dev_profile = None if dev is None else Profile(dev, task, train_profile)
    if faults := find_faults(train_profile, dev_profile):
        raise TaskoovError(" ".join(faults))
    return find_warnings(train_profile, dev_profile, outside)


def find_faults(train: Profile, dev: Profile | None) -> list[str]:
    faults = []
    items = train.task.items
    for name, profile, use in (("training", train, "learn"), ("dev", dev, "score")):
        if profile is not None and not profile.items:
            advice = "Check that --task and --column name the labels you mean"
            if profile.unlabelled and train.task.labels_spans:
                advice += ", and that the spans' offsets fit the tokens (see --misaligned)"
            faults.append(
                f"The {name} data has no {items} in its {profile.tokens:,} tokens, so there is "
                f"nothing to {use}. {advice}."
            )
    if train.task.labels_spans and train.items and train.unlabelled and not train.outside:
        faults.append(
            f"No training token is labelled as outside an entity, and {train.unlabelled:,} have no "
            "label, so the model would take every word for an entity. If an empty tag means O in "
            "this file, pass --blanks outside."
        )
    if train.items and not faults and not train.task.labels_spans:
        faults += _tag_faults(train)
    return faults


def _tag_faults(train: Profile) -> Iterator[str]:
    share = train.items / train.tokens
    names = [label for label, _ in train.labels.most_common(5)]
    like_entities = any(n.lower() in (*_SHORT_NAMES, *_SHORT_NAMES.values()) for n in names)
    if share < _FEW_TAGGED or (share < 0.7 and (like_entities or len(names) == 1)):
        yield (
            f"Only {share:.0%} of the training tokens have a label ({', '.join(names)}), but "
            f"--task {train.task.name} labels every token. If these are entities, use --task ner."
        )
    elif len(names) == 1:
        yield (
            f"Every labelled training token has the label {names[0]!r}, so there is nothing to "
            "learn. The column is likely an unused one: name another with --column."
        )


def find_warnings(train: Profile, dev: Profile | None, outside: str | None = None) -> list[str]:
    warnings = list(_training_warnings(train))
    for label, tokens in train.covered.most_common(1):
        is_most = train.task.labels_spans and 2 * tokens > train.tokens
        if is_most and outside is None and label.lower() in OUTSIDE_NAMES:
            warnings.append(
                f"{label!r} covers most tokens, and is learned as a type of entity. If it means "
                f"'no entity', pass --outside {label}."
            )
    if dev is not None:
        warnings += _dev_warnings(train, dev)
    labels = train.labels + dev.labels if dev else train.labels
    warnings += (
        f"The label {rare!r} ({labels[rare]:,}) may be a misspelling of {usual!r} "
        f"({labels[usual]:,}). They are learned as two labels."
        for rare, usual in similar_labels(labels, train.task.name)
    )
    return warnings


def _training_warnings(train: Profile) -> Iterator[str]:
    if train.task.labels_spans and 0 < train.items < _FEW_ENTITIES:
        yield f"The training data has only {train.items} {train.task.items}; expect a weak model."
    if len(train.labels) > _MANY_LABELS and not train.task.has_features:
        yield (
            f"The training data has {len(train.labels):,} different labels. Check that --column "
            "names the labels."
        )
    if train.unlabelled * 2 > train.tokens:
        yield (
            f"{train.unlabelled:,} of {train.tokens:,} training tokens have no label, and are "
            "not learned from."
        )
    if train.longest_sentence > _LONG_SENTENCE:
        yield (
            f"The longest training sentence has {train.longest_sentence:,} tokens. Check that "
            "blank lines or a column of sentence ids mark where sentences end."
        )


def _dev_warnings(train: Profile, dev: Profile) -> Iterator[str]:
    for warning in dev.overlap.warnings("the training data", "dev"):
        yield f"Train and dev overlap: {warning}"
    counts = dev.labels.most_common()
    if unknown := [f"{label!r} ({n:,})" for label, n in counts if label not in train.labels]:
        yield f"Dev labels that training lacks, and so can never be right: {listed(unknown, 10)}."


def similar_labels(labels: Counter[str], task: str) -> Iterator[tuple[str, str]]:
    """Pairs of a label and the more frequent one that it may have been meant as.

    Tag sets are full of names one letter apart (NN, NNS), so for them that is not enough.
    """
    ranked = [label for label, _ in labels.most_common(_MANY_LABELS) if len(label) <= 50]
    for i, rare in enumerate(ranked):
        for usual in ranked[:i]:
            a, b = _letters(rare), _letters(usual)
            if not a or not b:
                continue
            if get_task(task).labels_spans:
                a, b = _differing_parts(rare, usual)
                alike = _SHORT_NAMES.get(a, a) == _SHORT_NAMES.get(b, b) or _is_typo(a, b)
            else:
                outnumbered = labels[rare] <= 3 and labels[usual] >= 50 * labels[rare]
                longer = len(b) >= 4 and len(labels) < 60 and not a.startswith(b)
                alike = rare.lower() == usual.lower() or (outnumbered and longer and _is_typo(a, b))
            if alike:
                yield rare, usual
                break


def _differing_parts(a: str, b: str) -> tuple[str, str]:
    """PER.NAM and PER.NOM are mostly the same letters only because they share a part."""
    first, second = (list(map(_letters, re.split(r"[\W_]+", label))) for label in (a, b))
    if len(first) == len(second):
        pairs = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
        first, second = [x for x, _ in pairs], [y for _, y in pairs]
    return "".join(first), "".join(second)


def _letters(label: str) -> str:
    return "".join(filter(str.isalnum, label.lower()))


def _is_typo(a: str, b: str) -> bool:
    """Letters in another order, or a letter or so added, lost or changed; digits do not count."""
    if abs(len(a) - len(b)) > 1 or a.rstrip("0123456789") == b.rstrip("0123456789"):
        return False
    if sorted(a) == sorted(b):
        return a[0] == b[0]
    return SequenceMatcher(None, a, b).ratio() > 0.8
