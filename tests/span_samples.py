"""Invented sentences whose spans nest, and a tiny span categorizer trained on them."""

import json
import random

import samples
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed

# A bracket opens a span, and `]LABEL` closes the latest one.
NESTED = (
    "[ NAME ]PER visited [ NAME ]LOC .",
    "we met [ the mayor of [ NAME ]LOC ]PER .",
    "[ a friend of [ the mayor of [ NAME ]LOC ]PER ]PER left .",
    "they sold it to [ [ NAME Bank ]ORG ]BANK .",
    "it rained .",
)
_NAMES = [row.word for s in samples.sentences(300, 0, ["LOC"]) for row in s]


def parse(marked):
    """The words, and (start, stop, label) for each span."""
    words, spans, opened = [], [], []
    for part in marked.split():
        if part == "[":
            opened.append(len(words))
        elif part.startswith("]"):
            spans.append((opened.pop(), len(words), part[1:]))
        else:
            words.append(part)
    return words, spans


def marked_doc(vocab, marked, key="sc"):
    words, spans = parse(marked)
    starts = [i == 0 or words[i - 1] == "." for i in range(len(words))]
    doc = Doc(vocab, words, sent_starts=starts)
    doc.spans[key] = [Span(doc, *span) for span in spans]
    return doc


def marked_texts(count, seed=0, per_doc=1, templates=NESTED):
    rng = random.Random(seed)
    texts = (" ".join(rng.choices(templates, k=per_doc)) for _ in range(count))
    return [" ".join(rng.choice(_NAMES) if w == "NAME" else w for w in t.split()) for t in texts]


def example(gold):
    return Example(Doc(gold.vocab, [token.text for token in gold]), gold)


def examples(nlp, count, key="sc", **choices):
    return [example(marked_doc(nlp.vocab, text, key)) for text in marked_texts(count, **choices)]


def write_jsonl(path, count, **choices):
    """As Prodigy exports spans."""
    lines = []
    for text in marked_texts(count, **choices):
        doc = marked_doc(spacy.vocab.Vocab(), text)
        spans = [
            {"start": s.start_char, "end": s.end_char, "label": s.label_} for s in doc.spans["sc"]
        ]
        lines.append(json.dumps({"text": doc.text.strip(), "spans": spans}) + "\n")
    path.write_text("".join(lines), encoding="utf-8")
    return path


def untrained(**settings):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    config = {"model": samples.TINY_MODEL, "rate_scale": 20.0, "weight_decay": 0.1, **settings}
    nlp.add_pipe("taskoov_spancat", name="spancat", config=config)
    return nlp


def train(nlp, data, steps=80):
    nlp.initialize(lambda: data)
    samples.update(nlp, data, steps)
    return nlp


def found(doc, key="sc"):
    return sorted((span.start, span.end, span.label_) for span in doc.spans[key])
