"""The annotation loop: first models, `distilled`, suspect labels, what to label next, `--from`."""

import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import mean
from typing import Any, cast

import spacy
from spacy.language import Language
from spacy.pipeline import EntityRuler
from spacy.tokens import Doc, Span

import spacy_taskoov
from benchmarks.data import Data, words_of
from benchmarks.measuring import memory_mb
from benchmarks.results import Results, Row, provenance
from scripts.corpora import get_corpus
from spacy_taskoov.annotators.transformer import TransformerAnnotator
from spacy_taskoov.batch.most_uncertain import Candidate, MostUncertain
from spacy_taskoov.training.data import Data as Gold
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run
from spacy_taskoov.training.summary import score_docs

_TWO = ("conll02-nl", "twitter15")
_THREE = ("twitter15", "ncbi-disease", "conll02-es")
_DISTILLED = {  # Labelled and unlabelled tokens.
    "twitter15": (10_000, 60_000),
    "conll02-nl": (20_000, 200_000),
    "ncbi-disease": (20_000, 120_000),
}
_ANNOTATOR_TEST_TOKENS = 11_000
_TEST_TOKENS = 40_000
_POOL_TOKENS = 60_000
_NOISY_TOKENS = 30_000
_FOLDS = 3
_NOISE = 0.05
_ROUND_TOKENS = 4_000
_OLD, _NEW = {"PER", "LOC"}, {"ORG"}
_DEV_TOKENS = 10_000


def changed_types(data: Data, seed: int) -> Row:
    return _suspects(data, seed, deletes=False)


def deleted_entities(data: Data, seed: int) -> Row:
    return _suspects(data, seed, deletes=True)


def uncertainty(data: Data, seed: int) -> Row:
    """Double a small training set with the records of `--most-uncertain`, or with random ones."""
    pool = list(data.sentences("train"))
    random.Random(seed).shuffle(pool)
    first = _first(pool, _ROUND_TOKENS)
    pool, nlp = _first(pool[len(first) :], _POOL_TOKENS), _train_unscored(data, first, seed)
    docs = nlp.pipe(Doc(nlp.vocab, words_of(gold)) for gold in pool)
    selection = MostUncertain(_ROUND_TOKENS // 4)
    pairs = zip(docs, pool, strict=True)
    selection.add(Candidate.of(doc, doc._.uncertainty, gold) for doc, gold in pairs)
    row = {"before": _test_f1(nlp, data)}
    for name, ranked in (("random", pool), ("uncertain", [c.record for c in selection.chosen()])):
        added = _first(ranked, _ROUND_TOKENS)
        row[name] = _test_f1(_train_unscored(data, first + added, seed), data)
        row[f"{name}_length"] = round(mean(map(len, added)), 1)
    return row


def no_labels(data: Data, seed: int, share: float = 0.3, preset: str = "default") -> Row:
    """The text is the training split, and the list a share of its distinct names and labels."""
    sentences = data.sentences("train")
    pairs = sorted({(" ".join(words_of(e)), e.label_) for doc in sentences for e in doc.ents})
    pairs = random.Random(seed).sample(pairs, round(share * len(pairs)))
    names = [{"label": label, "pattern": name} for name, label in pairs]
    ruler = spacy.blank(data.corpus.lang)
    ruler.tokenizer = lambda text: Doc(ruler.vocab, text.split())
    cast(EntityRuler, ruler.add_pipe("entity_ruler")).add_patterns(names)
    nlp = _train(data, None, None, seed, text=sentences, names=names, preset=preset)
    return {"list": _test_f1(ruler, data), "model": _test_f1(nlp, data)}


def distilled(data: Data, seed: int) -> Row:
    """The first sentences are labelled, and the next are the text. Both models score on test."""
    gold_tokens, text_tokens = _DISTILLED[data.corpus.name]
    gold, test = _first(data.sentences("train"), gold_tokens), data.sentences("test")
    text = _first(data.sentences("train")[len(gold) :], text_tokens)
    run = _run(data, seed, text=text, preset="distilled")
    run.held_out = part = _first(test, _ANNOTATOR_TEST_TOKENS)
    with run.started():
        nlp = run.train_unsaved(Gold(gold, []))
    whole, annotator = score_docs(nlp, "ner", test), cast(TransformerAnnotator, run.annotator)
    return {
        "gold_tokens": gold_tokens,
        "text_tokens": sum(map(len, text)),
        "peak_mb": round(memory_mb()),
        "annotator_part": round(100 * annotator.score, 2),
        "part": _percent(score_docs(nlp, "ner", part).subsets[""]),
        "all": _percent(whole.subsets[""]),
        "oov": _percent(whole.subsets["oov"]),
    }


def going_on(data: Data, seed: int) -> Row:
    """Learn PER and LOC from half of the documents, then ORG alone from the other half."""
    docs, dev = _documents_and_dev(data)
    half = len(docs) // 2
    first = _train(data, _only(docs[:half], _OLD), _only(dev, _OLD), seed)
    row = {"first": _scores(first, data)}
    second = _train(data, _only(docs[half:], _NEW), _only(dev, _NEW), seed, start_from=first)
    return {**row, "second": _scores(second, data)}


def all_at_once(data: Data, seed: int) -> Row:
    """What `going_on` is compared with: all three labels in all of the documents."""
    docs, dev = _documents_and_dev(data)
    nlp = _train(data, _only(docs, _OLD | _NEW), _only(dev, _OLD | _NEW), seed)
    return {"everything": _scores(nlp, data)}


STUDIES: dict[str, tuple[Callable[[Data, int], Row], Sequence[str]]] = {
    "changed-types": (changed_types, ["conll02-nl"]),
    "deleted-entities": (deleted_entities, ["conll02-nl"]),
    "uncertainty": (uncertainty, _TWO),
    "no-labels": (no_labels, _THREE),
    "no-labels-80": (partial(no_labels, share=0.8), _THREE),
    "no-labels-distilled": (partial(no_labels, preset="distilled"), _THREE),
    "distilled": (distilled, list(_DISTILLED)),
    "going-on": (going_on, ["conll02-nl"]),
    "all-at-once": (all_at_once, ["conll02-nl"]),
}


def measure(
    study: str, corpora: Sequence[str] | None, seeds: Sequence[int], source: str, results: Results
) -> None:
    """Run the study on each corpus and seed that has no stored result."""
    run, usual = STUDIES[study]
    for corpus in corpora or usual:
        data = Data(get_corpus(corpus, source))
        for seed in seeds:
            if results.get((study, corpus, seed)) is None:
                start = time.process_time()
                row = {"study": study, "corpus": corpus, "seed": seed, **run(data, seed)}
                results.put(row | {"cpu_s": round(time.process_time() - start), **provenance()})
                print(row, flush=True)


def _suspects(data: Data, seed: int, *, deletes: bool) -> Row:
    """Spoil some entities, and count them among as many top suspects."""
    docs, rng = _first(data.sentences("train"), _NOISY_TOKENS), random.Random(seed)
    docs = [doc.copy() for doc in docs]
    entities = [(number, span) for number, doc in enumerate(docs) for span in doc.ents]
    labels = sorted({span.label_ for _, span in entities})
    spoilt = rng.sample(entities, round(_NOISE * len(entities)))
    for number, span in spoilt:
        doc, label = docs[number], rng.choice([x for x in labels if x != span.label_])
        others = [other for other in doc.ents if other.start != span.start]
        doc.ents = others + [Span(doc, span.start, span.end, label)] * (not deletes)
    result = spacy_taskoov.crossval(
        docs, task="ner", lang=data.corpus.lang, seed=seed, folds=_FOLDS, workers=1, quiet=True
    )
    wanted = {(number + 1, span.text) for number, span in spoilt}
    hits = [(row["line"], row["text"]) in wanted for row in result.suspects]
    return {
        "spoilt": len(spoilt),
        "top": round(100 * mean(hits[: len(spoilt)]), 1),
        "listed": round(100 * sum(hits) / len(spoilt), 1),
        "suspects": len(hits),
    }


def _documents_and_dev(data: Data) -> tuple[list[Doc], list[Doc]]:
    return list(data.documents("train")), _first(data.sentences("dev"), 2 * _DEV_TOKENS)


def _train(data: Data, docs: Any, dev: list[Doc] | None, seed: int, **more: Any) -> Language:
    lang = data.corpus.lang
    return spacy_taskoov.train(docs, dev, task="ner", lang=lang, seed=seed, quiet=True, **more)


def _run(data: Data, seed: int, **more: Any) -> Run:
    lang = data.corpus.lang
    return Run(RunOptions.from_keywords(task="ner", lang=lang, seed=seed, quiet=True, **more))


def _train_unscored(data: Data, docs: list[Doc], seed: int) -> Language:
    """The weights of `_train`, without the short runs for its estimate."""
    return _run(data, seed).train_unsaved(Gold(docs, []))


def _test_f1(nlp: Language, data: Data) -> float:
    return _percent(
        score_docs(nlp, "ner", _first(data.sentences("test"), _TEST_TOKENS)).subsets[""]
    )


def _percent(row: Any) -> float:
    return round(100 * (row.measure("f") or 0), 2)


def _scores(nlp: Language, data: Data) -> Row:
    outcome = score_docs(nlp, "ner", data.documents("test"))
    rows = {"all": outcome.subsets[""], **{row.name: row for row in outcome.labels}}
    return {name: _percent(row) for name, row in rows.items()}


def _first(docs: Sequence[Doc], amount: int) -> list[Doc]:
    taken = []
    for doc in docs:
        if amount <= 0:
            break
        taken.append(doc)
        amount -= len(doc)
    return taken


def _only(docs: Sequence[Doc], labels: set[str]) -> list[Doc]:
    copies = [doc.copy() for doc in docs]
    for doc in copies:
        doc.ents = [span for span in doc.ents if span.label_ in labels]
    return copies
