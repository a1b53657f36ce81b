"""The annotation loop: small dev sets, suspect labels, what to label next, and `--from`."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from statistics import mean
from typing import Any
from unittest.mock import patch

from spacy.language import Language
from spacy.tokens import Doc, Span

import spacy_taskoov
from benchmarks.data import Data
from benchmarks.results import Results, Row, provenance
from scripts.corpora import get_corpus
from spacy_taskoov.batch.most_uncertain import Candidate, MostUncertain
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.nn import calibration, tuning
from spacy_taskoov.nn.predictor import Predictor
from spacy_taskoov.pipeline.gold import training_batch
from spacy_taskoov.report.confidence import calibration_curves
from spacy_taskoov.text.words import normalize
from spacy_taskoov.training.summary import score_docs

_TWO = ("conll02-nl", "twitter15")
_SMALL_TOKENS = 8_000
_DEV_ENTITIES = 40
_DRAWS = 10
_NOISY_TOKENS = 30_000
_FOLDS = 3
_NOISE = 0.05
_ROUND_TOKENS = 4_000
_OLD, _NEW = {"PER", "LOC"}, {"ORG"}
_DEV_TOKENS = 10_000


def small_dev(data: Data, seed: int) -> Row:
    """Tune one small model on many tiny dev sets, with and without the pull to the defaults."""
    nlp = _train(data, _first(data.sentences("train"), _SMALL_TOKENS), None, seed)
    labeller: Any = nlp.get_pipe("ner")
    network, rng, pool = labeller.network, random.Random(seed), data.sentences("dev")
    test, found = _first(data.sentences("test"), _DEV_TOKENS), {}
    for _ in range(_DRAWS):
        dev = _first(rng.sample(pool, len(pool)), _DEV_ENTITIES, lambda doc: len(doc.ents))
        gold, tags = labeller.read_tags(list(map(make_example, dev)), network.scheme)
        batch = training_batch(gold, tags, network.scheme, 0.0)
        for name in ("plain", "shrunk"):
            with ExitStack() as stack:
                if name == "plain":  # As released in 0.1.1.
                    stack.enter_context(patch.object(tuning, "_BIAS_PULL", 0))
                    stack.enter_context(
                        patch.object(calibration, "_PRIORS", [((1, 0), (2, 2))] * 2)
                    )
                below = (network.decoding.replace_below,)
                tuned = tuning.tune(Predictor(network), batch, below, tuning.RECALL_BIASES)
            network.decoding = tuned.decoding
            outcome = score_docs(nlp, "ner", test)
            found.setdefault(f"{name}_f1", []).append(outcome.subset_scores()["ents_f"])
            error = calibration_curves(outcome.confidences)[0].error
            found.setdefault(f"{name}_ece", []).append(error)
    return {key: round(100 * mean(values), 2) for key, values in found.items()}


def refit(data: Data, seed: int) -> Row:
    """The same small run, without and with learning its held-out tenth."""
    docs = _first(data.sentences("train"), _SMALL_TOKENS)
    runs = {"plain": False, "refit": True}
    return {
        k: _scores(_train(data, docs, None, seed, refit=v), data)["all"] for k, v in runs.items()
    }


def changed_types(data: Data, seed: int) -> Row:
    return _suspects(data, seed, deletes=False)


def deleted_entities(data: Data, seed: int) -> Row:
    return _suspects(data, seed, deletes=True)


def uncertainty(data: Data, seed: int) -> Row:
    """Double a small training set with the most uncertain sentences, or with random ones."""
    pool, dev = data.sentences("train"), _first(data.sentences("dev"), _DEV_TOKENS // 2)
    random.Random(seed).shuffle(pool)
    first = _first(pool, _ROUND_TOKENS)
    pool, nlp = pool[len(first) :], _train(data, first, dev, seed)
    docs = nlp.pipe(Doc(nlp.vocab, [token.text for token in gold]) for gold in pool)
    selection = MostUncertain(_ROUND_TOKENS)
    selection.add(
        Candidate(
            doc._.uncertainty, frozenset(normalize(t.text) for t in doc if not t.is_punct), gold
        )
        for doc, gold in zip(docs, pool, strict=True)
    )
    outcome = score_docs(nlp, "ner", data.documents("test"))
    expected = sum(example.predicted._.uncertainty for example in outcome.labelled)
    row = {
        "before": _scores(nlp, data)["all"],
        "expected": round(expected),
        "errors": len(outcome.mistakes),
    }
    for name, ranked in (("random", pool), ("uncertain", [c.record for c in selection.chosen()])):
        added = _first(ranked, _ROUND_TOKENS)
        row[name] = _scores(_train(data, first + added, dev, seed), data)["all"]
    return row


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
    "small-dev": (small_dev, _TWO),
    "refit": (refit, _TWO),
    "changed-types": (changed_types, ["conll02-nl"]),
    "deleted-entities": (deleted_entities, ["conll02-nl"]),
    "uncertainty": (uncertainty, _TWO),
    "going-on": (going_on, ["conll02-nl"]),
    "all-at-once": (all_at_once, ["conll02-nl"]),
}


def measure(study: str, seeds: Sequence[int], source: str, results: Results) -> None:
    """Run the study on each of its corpora and seeds that has no stored result."""
    run, corpora = STUDIES[study]
    for corpus in corpora:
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


def _train(data: Data, docs: list[Doc], dev: list[Doc] | None, seed: int, **more: Any) -> Language:
    lang = data.corpus.lang
    return spacy_taskoov.train(docs, dev, task="ner", lang=lang, seed=seed, quiet=True, **more)


def _scores(nlp: Language, data: Data) -> Row:
    outcome = score_docs(nlp, "ner", data.documents("test"))
    rows = {"all": outcome.subsets[""], **{row.name: row for row in outcome.labels}}
    return {name: round(100 * (row.measure("f") or 0), 2) for name, row in rows.items()}


def _first(docs: Sequence[Doc], amount: int, size: Callable[[Doc], int] = len) -> list[Doc]:
    taken = []
    for doc in docs:
        if amount <= 0:
            break
        taken.append(doc)
        amount -= size(doc)
    return taken


def _only(docs: Sequence[Doc], labels: set[str]) -> list[Doc]:
    copies = [doc.copy() for doc in docs]
    for doc in copies:
        doc.ents = [span for span in doc.ents if span.label_ in labels]
    return copies
