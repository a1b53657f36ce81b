"""The tokenizer of new pipelines, which finds words among markup and marks."""

from collections.abc import Callable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import registry

from spacy_taskoov.models.folding_tokenizer import Copy, FoldingTokenizer, language_rules
from spacy_taskoov.text.cuts import Cutter, markup_edits

DOCUMENT_TOKENIZER = "spacy_taskoov.DocumentTokenizer.v1"

_STANDARD = {"@tokenizers": "spacy.Tokenizer.v1"}
_FUNCTIONS = ("prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match")


class DocumentTokenizer(FoldingTokenizer):
    """Also cuts marks from the words that they touch, and makes one token of each piece of markup
    and of a word that is hyphenated over a line break."""

    cutter: Cutter

    def __call__(self, text: str) -> Doc:
        if not isinstance(text, str) or not self.cutter.find_odd(text):
            return super().__call__(text)
        copy = Copy(text)
        copy.edit(markup_edits(text))
        copy.edit(self.cutter.mark_edits(copy.text, self._is_exception))
        return self._cut_like(text, copy)

    def _is_exception(self, chunk: str) -> bool:
        tokenizer: Any = self
        if chunk in tokenizer.rules:
            return True
        return len(chunk) < 100 and bool(tokenizer.token_match and tokenizer.token_match(chunk))

    def __reduce__(self) -> tuple[Any, ...]:
        return (*super().__reduce__()[:2], {"cutter": self.cutter})


@registry.tokenizers(DOCUMENT_TOKENIZER)
def make_document_tokenizer(cuts: Sequence[str] = ()) -> Callable[[Language], Tokenizer]:
    """For `[nlp.tokenizer]`, in place of spacy.Tokenizer.v1. It has the language's own rules.

    cuts: further places to cut at, such as "digit|lower" for `5mg`. Training learns them.
    """

    def create(nlp: Language) -> Tokenizer:
        tokenizer = DocumentTokenizer(*language_rules(nlp))
        tokenizer.cutter = Cutter(cuts)
        return tokenizer

    return create


def tokenizer_config(language: type[Language]) -> dict[str, Any]:
    """Our tokenizer, unless the language has one of its own, as Chinese and Japanese do."""
    usual = dict(language.default_config["nlp"]["tokenizer"])
    return {"@tokenizers": DOCUMENT_TOKENIZER} if usual == _STANDARD else usual


def use_our_tokenizer(nlp: Language) -> None:
    """Replace spaCy's standard tokenizer, in the config too, unless its rules have been changed."""
    if type(nlp.tokenizer) is not Tokenizer or dict(nlp.config["nlp"]["tokenizer"]) != _STANDARD:
        return
    ours = make_document_tokenizer()(nlp)
    if _rules(ours) == _rules(nlp.tokenizer):
        nlp.tokenizer = ours
        nlp.config["nlp"]["tokenizer"] = {"@tokenizers": DOCUMENT_TOKENIZER}


def _rules(tokenizer: Any) -> list[Any]:
    """The exceptions, and the compiled pattern behind each function."""
    functions = [getattr(tokenizer, name) for name in _FUNCTIONS]
    return [tokenizer.rules, *(getattr(function, "__self__", function) for function in functions)]
