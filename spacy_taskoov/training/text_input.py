"""`--text`: the unlabelled text of a training run."""

from collections.abc import Sequence
from contextlib import suppress

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.annotators.base import SAMPLE_TOKENS, Annotator
from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.unlabelled import read_sentences
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.loading import labeller_of
from spacy_taskoov.training.data import Data
from spacy_taskoov.training.options import RunOptions


def give_text(
    nlp: Language,
    options: RunOptions,
    data: Data,
    held_out: Sequence[Doc],
    sample: Sequence[list[str]],
    annotator: Annotator | None,
) -> None:
    """Have the labeller read `options.text` or a `sample` of it, and have the annotator label that.

    What the dev data and `held_out` hold is left out.
    """
    labeller, unseen = labeller_of(nlp, options.task), [*data.dev, *held_out]
    memory = labeller.session.memory
    if annotator:
        memory.text.sample_tokens = SAMPLE_TOKENS
    if options.text:
        findings = Findings()
        reading = ReadOptions(None, format=options.text_format, encoding=options.reading.encoding)
        sentences = read_sentences(options.text, nlp, reading, findings, quiet=options.quiet)
        doubt = memory.read(labeller.network, sentences, unseen, labeller.name)
        line = f"Unlabelled text: {memory.text.tokens:,} tokens."
        if memory.text.dev_tokens:
            line += f" {memory.text.dev_tokens:,} more are left out, as the dev data has them."
        options.say(line, *findings.lines())
        if doubt:
            options.warn(doubt)
    if sample:
        with suppress(TaskoovError):  # All of a small text may be in the held-out sentences.
            memory.read(labeller.network, sample, held_out, labeller.name)
    if annotator and (memory.text.sample or not data.is_gold):
        memory.annotated = annotator.label(labeller, memory.text.sample, data.train, unseen) or None
    elif annotator and options.text:
        raise TaskoovError("The unlabelled text holds nothing but the labelled data.")
