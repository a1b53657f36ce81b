"""What an evaluation needs of the training data: its word counts, and which sentences it has."""

from dataclasses import replace

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.given import Labelled, name_of, read_gold
from spacy_taskoov.corpora.overlap import overlap_warning as overlap_warning
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import Lexicon


class TrainingData:
    def __init__(self, data: Labelled, nlp: Language, options: ReadOptions, task: Task) -> None:
        self.name, self.lexicon = name_of(data), Lexicon()
        docs = read_gold(
            data, nlp, replace(options, task=task.name, split="train"), Findings(), by_sentence=True
        )
        self.lexicon.add(token.text for doc in docs for token in doc if not token.is_space)
        self._sentences = set(map(_id, docs))

    def has(self, sentence: Doc) -> bool:
        return _id(sentence) in self._sentences


def _id(doc: Doc) -> int:
    return text_id([doc.text], any_tokens=True)
