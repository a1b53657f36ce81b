"""From records to gold Docs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from spacy_taskoov.corpora.align.sentences import documents, tokenized
from spacy_taskoov.corpora.checks.labels import checked_labels
from spacy_taskoov.corpora.findings import Findings
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.reading import read_corpus
from spacy_taskoov.corpora.records import Entity, Record, TokenRest
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.morphology import UNKNOWN_FEATURES, split_label

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

# spaCy's values of ENT_IOB.
MISSING, INSIDE, OUTSIDE, BEGIN = range(4)
NOT_A_START = 2**64 - 1  # SENT_START's -1.
TOKEN_REST = "taskoov_token_rest"  # The ENT_KB_ID of a word that is a `TokenRest`.
_SHOWN_SENTENCES = 3
_SHOWN_CHARACTERS = 120


def read_docs(
    data: Any,
    nlp: "Language",
    options: ReadOptions,
    *,
    by_sentence: bool,
    findings: Findings | None = None,
) -> Iterator["Doc"]:
    """Stream gold Docs: one a sentence, or one a document with its sentence starts set.

    `data` is as for `read_corpus`.
    Unknown labels are missing, never O. `pos_` is set beside `tag_` when the tags are UPOS, which
    `findings.upos` also says. `nlp` tokenizes the formats that give raw text.
    """
    findings = findings or Findings()
    records = read_corpus(data, options, findings)
    for group in read_groups(records, nlp, options, findings, by_sentence):
        yield make_doc(nlp.vocab, group, options.task)


def read_groups(
    records: Iterable[Record],
    nlp: "Language",
    options: ReadOptions,
    findings: Findings,
    by_sentence: bool,
) -> Iterator[list[Record]]:
    """The tokenized sentences of each Doc that `read_docs` gives, with their lines and ids."""
    sentences = tokenized(records, nlp, options, findings)
    if options.target:
        sentences = checked_labels(sentences, options.target)
    for group in ([s] for s in sentences) if by_sentence else documents(sentences, findings):
        for sentence in group:
            _count(sentence, findings)
        yield group


def _count(sentence: Record, findings: Findings) -> None:
    labels = sentence.tags or [entity.label for entity in sentence.entities]
    findings.totals["documents"] += sentence.starts_document
    findings.totals["sentences"] += 1
    findings.totals["tokens"] += len(sentence.words or ())
    findings.totals["labels"] += len(labels) - labels.count(None)
    if len(findings.sentences) < _SHOWN_SENTENCES and any(labels):
        findings.sentences.append(_written_out(sentence))


def _written_out(sentence: Record) -> str:
    """As `[Oda Kim]PER left` or `left/VERB`, from a little before the first label."""
    words = [word if word.isprintable() else repr(word)[1:-1] for word in sentence.words or ()]
    for i, tag in enumerate(sentence.tags or ()):
        words[i] += f"/{tag or '?'}"
    known = [entity for entity in sentence.entities if entity.label is not None]
    for start, end, label in sorted(known, key=lambda entity: entity.end - entity.start):
        words[start] = f"[{words[start]}"
        words[end - 1] += f"]{label}"
    first = max(0, known[0].start - 8) if known else 0
    text = " ".join(words[first : first + 100])
    before, after = "... " if first else "", " ..." if len(text) > _SHOWN_CHARACTERS else ""
    return before + text[:_SHOWN_CHARACTERS] + after


def make_doc(vocab: "Vocab", sentences: Sequence[Record], task: str | None) -> "Doc":
    """One Doc from tokenized sentences."""
    import numpy
    from spacy.tokens import Doc

    from spacy_taskoov.models.span_groups import write_spans

    words = [word for sentence in sentences for word in sentence.words or ()]
    spaces = None
    if all(sentence.spaces is not None for sentence in sentences):
        spaces = [space for sentence in sentences for space in sentence.spaces or ()]
    columns: dict[str, list[int]] = {"SENT_START": []}
    for sentence in sentences:
        columns["SENT_START"] += [1] + [NOT_A_START] * (len(sentence.words or ()) - 1)
    if TokenRest in map(type, words):
        mark = vocab.strings.add(TOKEN_REST)
        columns["ENT_KB_ID"] = [mark if type(word) is TokenRest else 0 for word in words]
        words = list(map(str, words))
    target = get_task(task) if task else None
    if target and target.labels_spans and not target.spans_key:
        columns["ENT_IOB"], columns["ENT_TYPE"] = _entity_columns(vocab, sentences)
    elif target and target.has_features:
        columns["POS"], columns["MORPH"] = _feature_columns(vocab, sentences)
    elif target and not target.labels_spans:
        tags = [tag for sentence in sentences for tag in sentence.tags or ()]
        ids = {tag: vocab.strings.add(tag or "") for tag in set(tags)}
        columns[target.label_attribute] = [ids[tag] for tag in tags]
        if all(sentence.upos for sentence in sentences):
            columns["POS"] = columns["TAG"]  # UPOS names are symbols, whose ids are the POS values.
    array: Any = numpy.array(list(columns.values()), dtype="uint64").T.copy()
    doc = Doc(vocab, words=words, spaces=spaces).from_array(list(columns), array)
    if target and target.spans_key:
        write_spans(doc, target.spans_key, _joined_entities(sentences))
    return doc


def _joined_entities(sentences: Sequence[Record]) -> Iterator[Entity]:
    offset = 0
    for sentence in sentences:
        yield from (Entity(offset + e.start, offset + e.end, e.label) for e in sentence.entities)
        offset += len(sentence.words or ())


def _feature_columns(vocab: "Vocab", sentences: Sequence[Record]) -> tuple[list[int], list[int]]:
    labels = (tag or UNKNOWN_FEATURES for sentence in sentences for tag in sentence.tags or ())
    halves = list(map(split_label, labels))
    keys = {own: vocab.morphology.add(own) for _, own in set(halves) if own != UNKNOWN_FEATURES}
    return [vocab.strings[pos] for pos, _ in halves], [keys.get(own, 0) for _, own in halves]


def _entity_columns(vocab: "Vocab", sentences: Sequence[Record]) -> tuple[list[int], list[int]]:
    iob: list[int] = []
    types: list[int] = []
    for sentence in sentences:
        offset, length = len(iob), len(sentence.words or ())
        iob += [OUTSIDE] * length
        types += [0] * length
        for start, end, label in sentence.entities:
            stretch, size = slice(offset + start, offset + end), end - start
            if label is None:
                iob[stretch] = [MISSING] * size
            else:
                iob[stretch] = [BEGIN] + [INSIDE] * (size - 1)
                types[stretch] = [vocab.strings.add(label)] * size
    return iob, types
