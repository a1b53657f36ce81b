"""Sentences that are scored although they were trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.gold import split_sentences

_MATTERS = 0.02  # A share of the tokens. Short sentences such as "Thanks." repeat in any corpus.
_LONG = 10  # Tokens in a sentence that does not repeat by chance.


@dataclass
class Overlap:
    sentences: int = 0
    tokens: int = 0
    shared_sentences: int = 0
    shared_tokens: int = 0
    longest: Sequence[str] = ()  # The words of the longest shared sentence.

    @property
    def share(self) -> float:
        return self.shared_tokens / max(1, self.tokens)

    def add(self, words: Sequence[str], is_shared: bool) -> None:
        self.sentences += 1
        self.tokens += len(words)
        if is_shared:
            self.shared_sentences += 1
            self.shared_tokens += len(words)
            self.longest = max(self.longest, words, key=len)

    def warnings(self, place: str, role: str) -> Iterator[str]:
        if self.share >= _MATTERS or len(self.longest) >= _LONG:
            effect = (
                " The scores are higher than new text will get." if self.share >= _MATTERS else ""
            )
            yield (
                f"{self.shared_sentences:,} of {self.sentences:,} {role} sentences "
                f"({self.share:.1%} of the tokens) are also in {place}, such as "
                f"{quote(' '.join(self.longest))}.{effect}"
            )


def find_overlap(golds: Sequence[Doc], is_known: Callable[[Doc], bool]) -> Overlap:
    overlap = Overlap()
    for gold in golds:
        is_whole = is_known(gold)  # A pipeline may have been trained on whole documents.
        for sentence in split_sentences(gold):
            words = [token.text for token in sentence if not token.is_space]
            overlap.add(words, is_whole or is_known(sentence))
    return overlap


def overlap_warning(
    golds: Sequence[Doc], is_known: Callable[[Doc], bool], place: str, role: str = "test"
) -> Iterator[str]:
    return find_overlap(golds, is_known).warnings(place, role)
