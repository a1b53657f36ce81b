"""Measures that need a fresh process. `python -m benchmarks.probes NAME MODEL TEXT SCALE`.

TEXT is JSON: the tokenized sentences to time, and others to read first. Times are CPU time; memory
is read from Linux's /proc.
"""

import gc
import json
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, cycle, islice
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from benchmarks import crfsuite  # noqa: F401  (registers the peer's factory)
from benchmarks.measuring import cpu_seconds, drain, memory_mb
from benchmarks.results import Row

Sentences = list[list[str]]
_LETTERS = str.maketrans("0123456789", "bcdaefgiko")


def throughput(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """One pass over the sentences."""
    docs = [Doc(nlp.vocab, words=words) for words in sentences]
    gc.collect()
    seconds = cpu_seconds(lambda: drain(nlp.pipe(docs)))
    return {"words_per_s": sum(map(len, docs)) / seconds, "peak_mb": memory_mb()}


def latency(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """The median time of `nlp(text)` on 20 words that it has not met, and of a blank pipeline."""
    words = sorted({word for word in chain.from_iterable(sentences) if word.isalpha()})
    random.Random(0).shuffle(words)
    blank = spacy.blank(nlp.lang)
    texts = [" ".join(twenty) for twenty in islice(minibatch(words, 20), 200)]
    pairs = [(cpu_seconds(nlp, text), cpu_seconds(blank, text)) for text in texts]
    whole, tokenizing = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    return {"latency_ms": whole, "tokenizing_ms": tokenizing}


def two_threads(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """Wall seconds of the sentences eight times over, on one thread and on two."""
    seconds = {}
    for threads in (1, 1, 2):  # The first pass fills the caches.
        batches = [[Doc(nlp.vocab, words=words) for words in sentences] for _ in range(8)]
        with ThreadPoolExecutor(threads) as pool:
            start = time.monotonic()
            drain(pool.map(lambda docs: drain(nlp.pipe(docs)), batches))
            seconds[f"threads_{threads}_s"] = time.monotonic() - start
    return seconds


def long_doc(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """A million tokens with no sentence marks: the text over and over."""
    words = list(islice(cycle(chain.from_iterable(sentences)), round(1_000_000 * scale)))
    doc = Doc(nlp.vocab, words=words)
    before, seconds = memory_mb("VmRSS"), cpu_seconds(nlp, doc)
    return {"seconds": seconds, "extra_mb": memory_mb() - before}


def many_texts(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """Memory in use after each quarter of a million texts, each with a word of its own."""
    quarter, sizes = round(250_000 * scale), {}
    for part in range(4):
        for numbers in minibatch(range(part * quarter, (part + 1) * quarter), 5000):
            with nlp.memory_zone():
                drain(nlp.pipe(f"Ticket Z{str(n).translate(_LETTERS)} closed" for n in numbers))
        sizes[f"mb_{part + 1}"] = memory_mb("VmRSS")
    return sizes


def main(name: str, model: str, text: str, scale: str) -> None:
    sentences, earlier = json.loads(Path(text).read_text("utf-8"))
    start = time.process_time()
    nlp = spacy.load(model)
    for _, component in nlp.pipeline:  # The student is timed even where dev left it off.
        if "replace_below" in getattr(component, "cfg", {}):
            component.cfg["replace_below"] = 5
    first = cpu_seconds(nlp, "Loading ends when the first text, about Qzorvane, has its labels.")
    load = time.process_time() - start
    drain(nlp.pipe(Doc(nlp.vocab, words=words) for words in earlier))
    probes = (throughput, latency, two_threads, long_doc, many_texts)
    figures = {probe.__name__: probe for probe in probes}[name](nlp, sentences, float(scale))
    if name == "latency":
        figures["first_call_ms"] = 1000 * first
    print(json.dumps({"load_s": load, **figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
