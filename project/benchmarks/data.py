"""A corpus as gold Docs, and the part of it that a job trains on."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from itertools import accumulate

import spacy
from spacy.tokens import Doc

from benchmarks.jobs import VARIANTS, Job
from scripts.corpora import Corpus
from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.corpora.gold import split_sentences
from spacy_taskoov.corpora.holdout import hold_out
from spacy_taskoov.text.lexicon import Lexicon

_SMALL_DEV_SENTENCES = 60


class Data:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.task = corpus, corpus.tasks[0]
        self._nlp = spacy.blank(corpus.lang)
        self.documents, self.sentences = cache(self._read), cache(self._sentences)

    def _sentences(self, split: str) -> list[Doc]:
        return [sentence for doc in self.documents(split) for sentence in split_sentences(doc)]

    def training(self, job: Job) -> list[Doc]:
        """The gold sentences that the job's variant allows."""
        variant, documents = VARIANTS[job.variant], self.documents("train")
        if variant.tokens is None:
            documents = documents[: round(len(documents) * (variant.share or 1))]
            return [sentence for doc in documents for sentence in split_sentences(doc)]
        sentences = self.sentences("train")
        return _first(sentences, variant.tokens if self.task == "ner" else variant.tokens // 2)

    def dev(self, job: Job) -> list[Doc]:
        """The job's dev sentences. With few labels there are none, or a few if spaCy needs them."""
        if VARIANTS[job.variant].tokens is None:
            return self.sentences("dev")
        needs_dev = job.system in ("spacy", "stock-config")
        return self.sentences("dev")[:_SMALL_DEV_SENTENCES] if needs_dev else []

    def _read(self, split: str) -> list[Doc]:
        if split != "test" and "dev" not in self.corpus.files:
            return hold_out(self._read_file("train"))[split == "dev"]
        return self._read_file(split)

    def _read_file(self, split: str) -> list[Doc]:
        path, options = self.corpus.files[split], ReadOptions(self.task)
        return list(read_docs(path, self._nlp, options, by_sentence=False))


def _first(sentences: list[Doc], tokens: int) -> list[Doc]:
    return sentences[: bisect_right(list(accumulate(map(len, sentences))), tokens)]


def words_of(doc: Doc) -> list[str]:
    return [token.text for token in doc]


def lexicon_of(docs: Iterable[Doc]) -> Lexicon:
    lexicon = Lexicon()
    lexicon.add(word for doc in docs for word in words_of(doc))
    return lexicon
