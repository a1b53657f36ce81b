"""Measures that need a fresh process. `python -m benchmarks.probes NAME MODEL TEXT SCALE`.

TEXT is JSON: the tokenized sentences to time, and others to read first. Times are CPU time; memory
is read from Linux's /proc.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from benchmarks import crfsuite  # noqa: F401  (registers the peer's factory)
from benchmarks.results import Row

Sentences = list[list[str]]
_LETTERS = str.maketrans("0123456789", "bcdaefgiko")


def throughput(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """One pass over the sentences."""
    docs = [Doc(nlp.vocab, words=words) for words in sentences]
    gc.collect()
    seconds = _seconds(lambda: _drain(nlp.pipe(docs)))
    return {"words_per_s": sum(map(len, docs)) / seconds, "peak_mb": _memory("VmHWM")}


def latency(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """The median time for one text of 20 words, over the first 200."""
    twenties = islice(minibatch(chain.from_iterable(sentences), 20), 200)
    singles = [_seconds(nlp, Doc(nlp.vocab, words=words)) for words in twenties]
    return {"latency_ms": 1000 * statistics.median(singles)}


def long_doc(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """A million tokens with no sentence marks: the text over and over."""
    words = list(islice(cycle(chain.from_iterable(sentences)), round(1_000_000 * scale)))
    doc = Doc(nlp.vocab, words=words)
    before, seconds = _memory("VmRSS"), _seconds(nlp, doc)
    return {"seconds": seconds, "extra_mb": _memory("VmHWM") - before}


def many_texts(nlp: Language, sentences: Sentences, scale: float) -> Row:
    """Memory in use after each quarter of a million texts, each with a word of its own."""
    quarter, sizes = round(250_000 * scale), {}
    for part in range(4):
        for numbers in minibatch(range(part * quarter, (part + 1) * quarter), 5000):
            with nlp.memory_zone():
                _drain(nlp.pipe(f"Ticket Z{str(n).translate(_LETTERS)} closed" for n in numbers))
        sizes[f"mb_{part + 1}"] = _memory("VmRSS")
    return sizes


def _drain(docs: Iterable[Doc]) -> None:
    for _ in docs:
        pass


def _seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def _memory(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def main(name: str, model: str, text: str, scale: str) -> None:
    sentences, earlier = json.loads(Path(text).read_text("utf-8"))
    start = time.process_time()
    nlp = spacy.load(model)
    nlp("Loading ends when the first text, about Qzorvane, has its labels.")
    load = time.process_time() - start
    _drain(nlp.pipe(Doc(nlp.vocab, words=words) for words in earlier))
    probe = {probe.__name__: probe for probe in (throughput, latency, long_doc, many_texts)}[name]
    print(json.dumps({"load_s": load, **probe(nlp, sentences, float(scale))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
