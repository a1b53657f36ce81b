"""spaCy's Matcher, for the token patterns of a name list that are more than fixed words."""

from collections.abc import Sequence

from spacy.matcher import Matcher
from spacy.tokens import Doc
from spacy.util import get_lang_class
from spacy.vocab import create_vocab

from spacy_taskoov.runtime.locks import ForkSafeLock
from spacy_taskoov.text.names import TokenPattern


class WordMatcher:
    """Matches each list's patterns against bare words, and keeps none of the words."""

    def __init__(self, lang: str, patterns: Sequence[Sequence[TokenPattern]]) -> None:
        self._vocab = create_vocab(lang, get_lang_class(lang).Defaults)
        self._matcher, self._lock = Matcher(self._vocab), ForkSafeLock()
        self._numbers = {self._vocab.strings.add(f"list {n}"): n for n in range(len(patterns))}
        for key, own in zip(self._numbers, patterns, strict=True):
            if own:
                self._matcher.add(key, list(own), greedy="LONGEST")

    def __call__(self, words: Sequence[str]) -> list[tuple[int, int, int]]:
        with self._lock, self._vocab.memory_zone():
            found = self._matcher(Doc(self._vocab, list(words)))
        return [(self._numbers[key], start, stop) for key, start, stop in found if start < stop]
