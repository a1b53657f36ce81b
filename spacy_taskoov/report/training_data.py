"""What an evaluation needs of the training data: its word counts, and which sentences it has."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.given import Labelled, name_of, read_gold
from spacy_taskoov.corpora.holdout import split_sentences
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import Lexicon

_MATTERS = 0.02  # A share of the tokens. Short sentences such as "Thanks." repeat in any corpus.
_LONG = 10  # Tokens in a sentence that does not repeat by chance.


class TrainingData:
    def __init__(self, data: Labelled, nlp: Language, options: ReadOptions, task: Task) -> None:
        self.name, self.lexicon = name_of(data), Lexicon()
        docs = read_gold(data, nlp, replace(options, task=task.name), Findings(), by_sentence=True)
        self.lexicon.add(token.text for doc in docs for token in doc if not token.is_space)
        self._sentences = set(map(_id, docs))

    def has(self, sentence: Doc) -> bool:
        return _id(sentence) in self._sentences


def overlap_warning(
    golds: Sequence[Doc], is_known: Callable[[Doc], bool], place: str, role: str = "test"
) -> Iterator[str]:
    sentences = [sentence for gold in golds for sentence in split_sentences(gold)]
    if shared := list(filter(is_known, sentences)):
        share, longest = sum(map(len, shared)) / sum(map(len, sentences)), max(shared, key=len)
        if share >= _MATTERS or len(longest) >= _LONG:
            effect = " The scores are higher than new text will get." * (share >= _MATTERS)
            yield (
                f"{len(shared):,} of {len(sentences):,} {role} sentences ({share:.1%} of the "
                f"tokens) are also in {place}, such as {quote(longest.text.strip())}.{effect}"
            )


def _id(doc: Doc) -> int:
    return text_id([doc.text], any_tokens=True)
