"""What `taskoov inspect` says about a training corpus and its dev set."""

from collections.abc import Iterator

from spacy_taskoov.corpora.align.spans import OVERLAPPING
from spacy_taskoov.corpora.checks.profile import Profile
from spacy_taskoov.corpora.findings import Findings

# A pretrained table pays where training leaves many words unknown, and the memory where the same
# entity comes again in a document.
_MANY_UNSEEN = 0.08
_MANY_REPEATS = 0.2
_MANY_OVERLAPS = 0.03


def describe_file(profile: Profile, findings: Findings, examples: int | None) -> Iterator[str]:
    yield from findings.description()
    yield f"Size: {findings.size(profile.task.name)}"
    if profile.unlabelled:
        yield f"Tokens with no label, not learned from or scored: {profile.unlabelled:,}"
    if profile.levels > 1:
        yield f"Spans inside a longer one: {profile.inner_spans:,}; levels: {profile.levels}"
    yield from findings.lines(examples)
    lost = sum(findings.counts[kind] for kind in OVERLAPPING.values())
    is_flat = profile.task.labels_spans and not profile.task.spans_key
    if is_flat and lost > _MANY_OVERLAPS * (lost + profile.items):
        yield (
            f"Suggested task: spans. {lost / (lost + profile.items):.0%} of these entities are "
            "lost because they overlap, and --task spans learns them all."
        )


def label_table(train: Profile, dev: Profile | None) -> Iterator[str]:
    columns = {"Train": train.labels} | ({} if dev is None else {"Dev": dev.labels})
    labels = sorted(set().union(*columns.values()), key=lambda x: (-train.labels[x], x))
    width = min(78, max(map(len, ["Label", *labels])))
    yield f"{'Label':{width}}" + "".join(f"{name:>11}" for name in columns)
    for label in labels:
        yield f"{label:{width}}" + "".join(f"{counts[label]:11,}" for counts in columns.values())


def rare_words(train: Profile, dev: Profile | None) -> Iterator[str]:
    yield f"Training tokens whose word occurs only once: {train.once_share:.1%}"
    if dev is None or not dev.items:
        return
    items = train.task.items if train.task.labels_spans else "tagged tokens"
    for name, count in (
        ("OOV (a word seen fewer than 5 times in training)", dev.oov_items),
        ("unseen (a word never seen in training)", dev.unseen_items),
    ):
        yield f"Dev {items} that are {name}: {count:,} ({count / dev.items:.1%})"
    yield f"Dev sentences that are also in training: {dev.overlap.shared_sentences:,}"


def preset_advice(train: Profile) -> Iterator[str]:
    """A rule of thumb from the data alone; only training on it can tell for certain."""
    if train.once_share >= _MANY_UNSEEN:
        yield (
            f"Suggested preset: pieces. About {train.once_share:.0%} of the words in new text will "
            "be unseen, and a pretrained subword table knows many of them. It needs a download; "
            "default needs none."
        )
    else:
        yield "Suggested preset: default. Training covers most of the words in new text."
    repeats = train.repeated_items / max(1, train.items)
    if repeats >= _MANY_REPEATS:
        yield (
            f"Also try memory: {repeats:.0%} of the entities repeat an earlier one in their "
            "document, which is what it uses. Compare it with default, which is often ahead."
        )
    yield "Choose transformer if accuracy matters more than speed, and paper only for comparison."
