"""What `taskoov inspect --names` says: how well each name list fits the labelled data."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from spacy.tokens import Doc

from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.pipeline.name_lists import matched_spans, never_matches
from spacy_taskoov.runtime.name_lists import NameLists
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.names import ListId, NameList


def describe_lists(
    given: Mapping[ListId, NameList],
    splits: Mapping[str, Sequence[Doc]],
    task: Task,
    lexicon: Lexicon,
    lang: str,
) -> Iterator[str]:
    """`splits` holds gold Docs by title, the training data first. `lexicon` has its counts."""
    lists, items = NameLists.build(given, lang), task.items if task.labels_spans else "tagged words"
    found = {title: _Coverage(lists, docs, task, lexicon) for title, docs in splits.items()}
    for number, (key, names) in enumerate(given.items()):
        yield f"{key}: {lists.sizes[number]:,} names"
        for title, coverage in found.items():
            matches = coverage.matches[number]
            labels = Counter(coverage.labels[span] for span in matches if span in coverage.labels)
            shares = ", ".join(f"{label} {n:,}" for label, n in labels.most_common(3))
            kinds = f"{items}: {shares}" if shares else items
            yield (
                f"  {title}: {len(matches):,} matches, of which "
                f"{_part(labels.total(), len(matches))} are {kinds}. "
                f"It covers {_part(len(coverage.rare & matches), len(coverage.rare))} of the "
                f"{len(coverage.rare):,} rare {items}."
            )
        if not next(iter(found.values())).matches[number]:
            yield f"  Warning: {never_matches(key, names)}"


class _Coverage:
    """A span is its start and stop among all the Docs' tokens."""

    def __init__(self, lists: NameLists, docs: Sequence[Doc], task: Task, lexicon: Lexicon) -> None:
        tokens = DocTokens(docs)
        self.matches = matched_spans(lists, tokens)
        self.labels: dict[tuple[int, int], str] = {}
        self.rare: set[tuple[int, int]] = set()
        for doc, offset in zip(docs, tokens.offsets.tolist(), strict=False):
            for start, stop, label, _ in read_labels(doc, task):
                self.labels[offset + start, offset + stop] = label
                if any(lexicon.is_oov(t.text) for t in doc[start:stop] if not t.is_space):
                    self.rare.add((offset + start, offset + stop))


def _part(count: int, total: int) -> str:
    return f"{count:,} ({count / max(1, total):.0%})"
