"""Morphology beside spaCy's morphologizer, and speed with thousands of labels.

python -m benchmarks.morphology accuracy --corpora ud-hu-szeged --systems default
python -m benchmarks.morphology labels
"""

import gc
import random
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import spacy
import torch
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

import spacy_taskoov as taskoov
from benchmarks.data import lexicon_of, words_of
from benchmarks.measuring import cpu_seconds, drain, memory_mb
from benchmarks.results import Row
from benchmarks.study_command import StudyCommand
from benchmarks.training import train_spacy
from benchmarks.views import calibration_error
from scripts.commands import run_script
from scripts.corpora import SPLITS, Corpus, get_corpus
from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.scoring import score_morphology
from spacy_taskoov.text.lexicon import Lexicon

SPACY_STEPS = 2000  # Its own limit is 20,000.
_SCORES = ("morph_acc", "morph_oov_acc", "morph_unseen_acc", "morph_micro_f", "pos_acc")
_LABEL_SETS = (
    ("ner", 4),
    ("ner", 500),
    ("ner", 1249),
    ("tagger", 17),
    ("tagger", 2001),
    ("tagger", 5000),
)
_SENTENCE, _BATCH = 20, 10  # Tokens and sentences. 200 tokens is the smallest batch of a preset.


def accuracy(corpus: Corpus, system: str, max_steps: int) -> Row:
    """Train on gold sentences, choose on dev, and score dev and test. `max_steps` may be 0."""
    blank, options = spacy.blank(corpus.lang), ReadOptions("morph")
    docs = {s: list(read_docs(corpus.files[s], blank, options, by_sentence=True)) for s in SPLITS}
    start = time.process_time()
    if system == "spacy":
        max_steps = max_steps or SPACY_STEPS
        nlp = _train_spacy(corpus.lang, docs, max_steps)
    else:
        files = corpus.files["train"], corpus.files["dev"]
        options = {"preset": system, "overrides": {"training.max_steps": max_steps}}
        nlp = taskoov.train(*files, task="morph", lang=corpus.lang, **options)
    row: Row = {"cpu_s": round(time.process_time() - start, 1), "max_steps": max_steps}
    lexicon = lexicon_of(docs["train"])
    return row | {split: _score(nlp, docs[split], lexicon) for split in ("dev", "test")}


def _train_spacy(lang: str, docs: dict[str, list[Doc]], max_steps: int) -> Language:
    config = init_config(lang=lang, pipeline=["morphologizer"], optimize="efficiency")
    for split in ("train", "dev"):
        config["corpora"][split]["gold_preproc"] = True
    return train_spacy(config, max_steps, docs["train"], docs["dev"])


def _score(nlp: Language, golds: Sequence[Doc], lexicon: Lexicon) -> Row:
    """`both` counts a word as right only if its features and its part of speech are."""
    docs = [Doc(nlp.vocab, words=words_of(gold)) for gold in golds]
    start = time.process_time()
    examples = list(map(Example, list(nlp.pipe(docs)), golds))
    row = {"words_per_s": round(sum(map(len, docs)) / (time.process_time() - start))}
    scores = score_morphology(examples, lexicon)
    pairs = [pair for eg in examples for pair in zip(eg.predicted, eg.reference, strict=True)]
    right = [(own.pos, own.morph.key) == (gold.pos, gold.morph.key) for own, gold in pairs]
    rare = [ok for ok, (own, _) in zip(right, pairs, strict=True) if lexicon.is_oov(own.text)]
    figures = {key: scores[key] for key in _SCORES} | {"both_oov_acc": sum(rare) / len(rare)}
    found: Row = row | {key: round(100 * value, 2) for key, value in figures.items()}
    if "taskoov_morphologizer" in nlp.pipe_factories.values():
        found["ece"] = calibration_error([own._.morph_score for own, _ in pairs], right)
    return found


def label_speed(component: str, labels: int, words: Sequence[str]) -> Row:
    """Tokens a CPU second with random labels: on every token, or on every third for entities."""
    torch.set_num_threads(1)
    nlp, rng = spacy.blank("en"), random.Random(0)
    pipe = nlp.add_pipe(f"taskoov_{component}")
    names = [f"L{number}" for number in range(labels)]
    for name in names:
        pipe.add_label(name)  # type: ignore[attr-defined]
    docs = [Doc(nlp.vocab, list(words[i : i + _SENTENCE])) for i in range(0, len(words), _SENTENCE)]
    examples = []
    for doc in docs[: len(docs) * 2 // 3]:
        tags = rng.choices(names, k=len(doc))
        entities = ["O" if i % 3 else f"B-{tag}" for i, tag in enumerate(tags)]
        examples.append(Example(doc, Doc(nlp.vocab, words_of(doc), tags=tags, ents=entities)))
    optimizer = nlp.initialize(lambda: examples)
    batches, unseen = list(spacy.util.minibatch(examples, _BATCH))[:41], docs[len(examples) :]
    nlp.update(batches.pop(), sgd=optimizer)  # This compiles the kernels, as the next call does.
    start = time.process_time()
    for batch in batches:
        nlp.update(batch, sgd=optimizer)
    training = len(batches) * _BATCH * _SENTENCE / (time.process_time() - start)
    nlp("Warm up.")
    gc.collect()  # A full collection takes longer than the fastest of these passes.
    prediction = sum(map(len, unseen)) / cpu_seconds(drain, nlp.pipe(unseen))
    peak = round(memory_mb())
    return {"training": round(training), "prediction": round(prediction), "peak_mb": peak}


def main(*arguments: str) -> None:
    parser = StudyCommand("morphology", __doc__, ("accuracy", "labels"))
    parser.add_argument("--corpora", nargs="+", default=["ud-hu-szeged", "ud-en-ewt"])
    parser.add_argument("--systems", nargs="+", default=["spacy", "default"])
    parser.add_argument("--max-steps", type=int, default=0, help="A bound on training.")
    args = parser.parse_args(arguments)
    keep = partial(parser.keep, args)
    if args.measure == "accuracy":
        for name in args.corpora:
            for system in args.systems:
                keep(name, system, accuracy(get_corpus(name, args.source), system, args.max_steps))
        return
    file = get_corpus("ud-en-ewt", args.source).files["dev"]
    words = [word for doc in taskoov.read_corpus(file, task="pos") for word in words_of(doc)]
    # A process for each, so that the peak of memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for component, labels in _LABEL_SETS:
            row = pool.submit(label_speed, component, labels, words).result()
            keep("ud-en-ewt", f"{component} {labels}", row | {"labels": labels})


if __name__ == "__main__":
    run_script(main)
