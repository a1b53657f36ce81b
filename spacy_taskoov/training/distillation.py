"""`distill`: train a fast pipeline on gold data and on raw text that a slow one has labelled."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.batch.layers import Layers, find_layers
from spacy_taskoov.corpora import Findings, ReadOptions, Record, read_corpus
from spacy_taskoov.corpora.docs import sentence_bounds
from spacy_taskoov.corpora.given import Labelled, paths_among
from spacy_taskoov.corpora.sentences import documents, tokenized
from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.loading import load_pipeline
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.annotators import Annotator, SpanAnnotator
from spacy_taskoov.training.data import read_data
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run

MAX_TOKENS = 5_000_000  # Training holds its corpus in memory.


def distill(
    model: str,
    texts: Sequence[str | Path],
    train: Labelled,
    dev: "Labelled | None" = None,
    *,
    task: str | None = None,
    threshold: float = 0.0,
    **keywords: Any,
) -> Language:
    """Have `model` label the texts, and train on those and the gold data, as `train` does."""
    with using_gpu(keywords.get("gpu_id", -1)):
        nlp = load_pipeline(model)
        task = choose_task(find_layers(nlp, model), task, model)
    options = RunOptions.from_keywords(task=task, lang=nlp.lang or "xx", **keywords)
    reading = ReadOptions(None, format=options.text_format, encoding=options.reading.encoding)
    run = Run(options, is_distilling=True)
    with run.started(paths_among(*texts, train, dev)):
        data = read_data(train, dev, nlp, options, run.start)
        kind = SpanAnnotator if get_task(task).spans_key else Annotator
        annotator, findings = kind(nlp, task, data.train, threshold), Findings()
        text = read_text(paths_among(*texts), nlp, reading, data.train + data.dev, findings)
        labelled = annotator.label(text)
        counts = [f"{kind}: {count:,}" for kind, count in sorted(annotator.counts.items())]
        options.say(f"Model-labelled text: {findings.totals['tokens']:,} tokens.")
        options.say(*counts, *findings.lines())
        del nlp, annotator, text  # The slow pipeline's memory is needed for training.
        return run.train(data._replace(train=data.train + labelled))


def choose_task(layers: Layers, asked: str | None, model: str) -> str:
    tasks = ["ner"] * layers.ents + ["morph"] * ("morph" in layers.tags)
    if layers.tags and (asked or "morph" not in tasks or "tag" in layers.tags):
        tasks.append("pos")
    if layers.spans and (asked or not tasks):  # A ruler's spans beside entities need no choice.
        tasks.append("spans")
    if asked is None and len(tasks) > 1:
        raise TaskoovError(
            f"{model}: sets both {tasks[0]} and {tasks[1]} labels. Choose with --task."
        )
    check_choice(f"For {model}, --task", asked or tasks[0], tasks)
    return asked or tasks[0]


def read_text(
    paths: Sequence[Path],
    nlp: Language,
    reading: ReadOptions,
    gold: Iterable[Doc],
    findings: Findings,
) -> list[list[Record]]:
    """Documents of tokenized sentences, but for those that the gold data has."""
    known = {words for doc in gold for words in _sentences(doc)}

    def new_sentences() -> Iterator[Record]:
        starts = False
        for path in paths:
            for sentence in tokenized(read_corpus(path, reading, findings), nlp, reading, findings):
                starts |= sentence.starts_document
                if _spelling(sentence.words or ()) in known:
                    findings.note("Texts left out as being in TRAIN or DEV", sentence.place)
                    continue
                findings.totals["tokens"] += len(sentence.words or ())
                if findings.totals["tokens"] > MAX_TOKENS:
                    raise TaskoovError(
                        f"{sentence.place}: the text passes the limit of {MAX_TOKENS:,} tokens "
                        "here. Give a sample of it."
                    )
                sentence.starts_document, starts = starts, False
                yield sentence

    if found := list(documents(new_sentences(), findings)):
        return found
    raise TaskoovError(f"{', '.join(map(str, paths))}: holds no text beyond TRAIN and DEV.")


def _sentences(doc: Doc) -> Iterator[str]:
    words, bounds = [token.text for token in doc], sentence_bounds(doc)
    return (_spelling(words[start:stop]) for start, stop in zip(bounds, bounds[1:], strict=False))


def _spelling(words: Iterable[str]) -> str:
    """The same for a sentence however it is tokenized."""
    return "".join("".join(words).split())
