"""How much is lost when clean sentences are written as documents have them.

    python -m benchmarks.documents accuracy --source FOLDER
    python -m benchmarks.documents tokenizing --source FOLDER

`accuracy` needs the models that `python -m benchmarks run peers --systems default` keeps.
"""

import gc
import json
import re
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from benchmarks.data import Data
from benchmarks.results import HERE, Row
from benchmarks.study_command import StudyCommand
from scripts.commands import run_script
from scripts.corpora import get_corpus
from spacy_taskoov.batch.tagging import tag
from spacy_taskoov.models.document_tokenizer import DOCUMENT_TOKENIZER
from spacy_taskoov.tasks.f1 import f1
from spacy_taskoov.text.layout import Layout

CORPORA = ("conll02-es", "ncbi-disease")
# What stands before and after each name.
SURROUNDINGS = {
    "citation": ("", "[1]"),
    "year": ("", "(2019)"),
    "HTML tag": ("<b>", "</b>"),
    "HTML link": ('<a href="https://example.org/a b">', "</a>"),
    "Markdown link": ("[", "](https://example.org/a)"),
    "Markdown bold": ("**", "**"),
    "Markdown italics": ("_", "_"),
    "backticks": ("`", "`"),
    "wiki link": ("[[", "]]"),
    "LaTeX": ("\\emph{", "}"),
    "superscript": ("", "\u00b2"),
    "dagger": ("", "\u2020"),
    "escaped quotes": ("&quot;", "&quot;"),
    "single quotes": ("'", "'"),
    "bullet": ("\u2022", ""),
    "bar": ("", "|"),
    "two bars": ("|", "|"),
    "next sentence": ("", "?So"),
    "exclamation": ("", "!So"),
    "square brackets": ("[", "]"),
    "angle brackets": ("<", ">"),
    "trade mark": ("", "\u2122"),
    "emoji": ("", "\U0001f600"),
    "arrow": ("\u2192", ""),
    "hash": ("#", ""),
    "NUL": ("", "\0"),
}
# What stands between names in a list.
SEPARATORS = {"lines": "\n", "tabs": "\t", "bars": " | ", "HTML cells": "</td><td>"}
_LIST_LENGTH = 10
_SENTENCES_A_PARAGRAPH, _PARAGRAPHS_A_FILE = 4, 5

Entity = tuple[int, int, str]  # A range of characters, and a label.


class Text(NamedTuple):
    text: str
    entities: list[Entity]


def written(doc: Doc) -> Text:
    """The sentence with the spacing of ordinary text."""
    text, edges = "", []
    for token in doc:
        is_glued = token.text in (*".,;:)%", "-") or (token.i and doc[token.i - 1].text in "(-")
        text += " " if text and not is_glued else ""
        edges.append((len(text), len(text := text + token.text)))
    return Text(text, [(edges[s.start][0], edges[s.end - 1][1], s.label_) for s in doc.ents])


def found_in(nlp: Language, texts: Sequence[Text]) -> list[set[Entity]]:
    docs = nlp.pipe(text.text for text in texts)
    return [{(span.start_char, span.end_char, span.label_) for span in doc.ents} for doc in docs]


def score(texts: Sequence[Text], found: Sequence[set[Entity]]) -> float:
    right = sum(len(own.intersection(t.entities)) for t, own in zip(texts, found, strict=True))
    totals = sum(map(len, found)), sum(len(text.entities) for text in texts)
    return round(100 * float(f1(right, *totals)), 2)


def share_found(nlp: Language, texts: Sequence[Text]) -> dict[str, float]:
    """The percentage of the entities that are found with their label, and with any."""
    pairs = [
        (e, own) for t, own in zip(texts, found_in(nlp, texts), strict=True) for e in t.entities
    ]
    labelled = sum(entity in own for entity, own in pairs)
    cut_out = sum(entity[:2] in {other[:2] for other in own} for entity, own in pairs)
    return {
        "label": round(100 * labelled / len(pairs), 1),
        "span": round(100 * cut_out / len(pairs), 1),
    }


def only_found(nlp: Language, texts: Sequence[Text]) -> list[Text]:
    pairs = zip(texts, found_in(nlp, texts), strict=True)
    kept = [Text(text.text, sorted(own.intersection(text.entities))) for text, own in pairs]
    return [text for text in kept if text.entities]


def restyled(text: Text, before: str, after: str, change: Callable[[str], str] = str) -> Text:
    result, entities, done = "", [], 0
    for start, end, label in text.entities:
        result += text.text[done:start] + before
        name = change(text.text[start:end])
        entities.append((len(result), len(result) + len(name), label))
        result, done = result + name + after, end
    return Text(result + text.text[done:], entities)


def joined(texts: Sequence[Text], separator: str) -> Text:
    entities, offset = [], 0
    for text in texts:
        entities += [(start + offset, end + offset, label) for start, end, label in text.entities]
        offset += len(text.text) + len(separator)
    return Text(separator.join(text.text for text in texts), entities)


def groups(texts: Sequence[Text], size: int, separator: str) -> list[Text]:
    return [joined(texts[i : i + size], separator) for i in range(0, len(texts), size)]


def surroundings(nlp: Language, sentences: Sequence[Text]) -> Iterator[tuple[str, Row]]:
    """Of the entities that are found in the plain sentences, how many still are."""
    plain = only_found(nlp, sentences)
    for style, marks in SURROUNDINGS.items():
        yield style, share_found(nlp, [restyled(text, *marks) for text in plain])
    for style, gap in (("hyphenated", "-\n"), ("hyphenated, then joined", "- ")):

        def hyphenate(name: str, gap: str = gap) -> str:
            return re.sub(r"(\w[a-z]{2})(?=[a-z]{4})", rf"\1{gap}", name, count=1)

        yield style, share_found(nlp, [restyled(text, "", "", hyphenate) for text in plain])


def lists(nlp: Language, sentences: Sequence[Text]) -> Iterator[tuple[str, Row]]:
    """Of the distinct names that are found in the plain sentences, how many are in a list."""
    plain = only_found(nlp, sentences)
    labels = {text.text[start:end]: label for text in plain for start, end, label in text.entities}
    names = [Text(name, [(0, len(name), label)]) for name, label in labels.items()]
    for style, separator in {"commas": ", ", **SEPARATORS}.items():
        yield f"list with {style}", share_found(nlp, groups(names, _LIST_LENGTH, separator))


def wrapped(text: Text) -> Text:
    """At 72 columns. A break takes the place of a space, or follows a hyphen."""
    result = textwrap.fill(text.text, 72, break_long_words=False)
    added = [found.end() for found in re.finditer("-\n", result)]
    places = [i for i in range(len(result)) if i + 1 not in added]
    return Text(result, [(places[a], places[b - 1] + 1, label) for a, b, label in text.entities])


def whole_files(model: Path, sentences: Sequence[Text]) -> float:
    """The F1 of `taskoov tag` with no flags, on a folder of wrapped files."""
    paragraphs = [*map(wrapped, groups(sentences, _SENTENCES_A_PARAGRAPH, " "))]
    files = groups(paragraphs, _PARAGRAPHS_A_FILE, "\n\n")
    found: list[set[Entity]] = [set() for _ in files]
    with TemporaryDirectory() as folder:
        inputs, output = Path(folder, "in"), Path(folder, "out.jsonl")
        inputs.mkdir()
        for number, file in enumerate(files):
            (inputs / f"{number}.txt").write_bytes(file.text.encode())
        tag(str(model), [inputs], output)
        for row in map(json.loads, output.read_bytes().splitlines()):
            at, own = row["offset"], found[int(Path(row["source"]).stem)]
            own |= {(at + ent["start"], at + ent["end"], ent["label"]) for ent in row["ents"]}
    return score(files, found)


def clean(model: Path, sentences: Sequence[Text]) -> Row:
    """The same weights with our tokenizer and layout, and with spaCy's tokenizer and no layout."""
    ours, plain = spacy.load(model), spacy.load(model)
    plain.tokenizer = spacy.blank(plain.lang, vocab=plain.vocab).tokenizer
    plain.get_pipe("ner").layout = Layout(rules=None)  # type: ignore[attr-defined]
    return {
        "f": score(sentences, found_in(ours, sentences)),
        "f_without": score(sentences, found_in(plain, sentences)),
        "f_wrapped_files": whole_files(model, sentences),
    }


def tokenizing_time(sentences: Sequence[Text]) -> Row:
    """CPU time as a multiple of spaCy's, on new text and on text that both have read before.

    The two take turns on each 20 sentences, so that a busy machine slows both alike.
    """
    names = DOCUMENT_TOKENIZER, "spacy.Tokenizer.v1"
    tokenizers = [
        spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": name}}}).tokenizer
        for name in names
    ]
    row = {}
    gc.disable()
    for state in ("new", "repeated"):
        seconds = [0.0, 0.0]
        for first in range(0, len(sentences), 20):
            for i in (0, 1) if first % 40 else (1, 0):
                start = time.process_time()
                for sentence in sentences[first : first + 20]:
                    tokenizers[i](sentence.text)
                seconds[i] += time.process_time() - start
        row[state] = round(seconds[0] / seconds[1], 2)
    gc.enable()
    return row


def main(*arguments: str) -> None:
    parser = StudyCommand("documents", __doc__, ("accuracy", "tokenizing"))
    parser.add_argument("--models", type=Path, default=HERE / "models")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    args = parser.parse_args(arguments)
    for name in CORPORA:
        corpus = get_corpus(name, args.source)
        sentences = [*map(written, Data(corpus).sentences(args.split))]
        if args.measure == "tokenizing":
            parser.keep(args, name, "clean", {args.split: tokenizing_time(sentences)})
            continue
        model = args.models / name / "default.0" / "model-best"
        nlp = spacy.load(model)
        rows = [("clean", clean(model, sentences))]
        for style, row in [*rows, *surroundings(nlp, sentences), *lists(nlp, sentences)]:
            parser.keep(args, name, style, {args.split: row})


if __name__ == "__main__":
    run_script(main)
