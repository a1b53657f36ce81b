"""`--text`: the unlabelled text of a training run."""

from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.unlabelled import read_sentences, text_paths
from spacy_taskoov.pipeline.loading import own_labeller
from spacy_taskoov.training.options import RunOptions


def read_training_text(nlp: Language, options: RunOptions, unseen: Sequence[Doc]) -> None:
    """Have the run's labeller read the text, apart from what the `unseen` Docs hold."""
    labeller, findings = own_labeller(nlp, options.task), Findings()
    if not (options.text and labeller):
        return
    reading = ReadOptions(None, format=options.text_format, encoding=options.reading.encoding)
    sentences = read_sentences(options.text, nlp, reading, findings, quiet=options.quiet)
    memory = labeller.session.memory
    doubt, text = memory.read(labeller.network, sentences, unseen, labeller.name), memory.text
    line = f"Unlabelled text: {text.tokens:,} tokens."
    if text.dev_tokens:
        line += f" {text.dev_tokens:,} more are left out, as the dev data has them."
    options.say(line, *findings.lines())
    if doubt:
        options.warn(doubt)


def name_text_files(nlp: Language, options: RunOptions) -> None:
    """Have the saved config name the text's files, so that `spacy train` reads them again."""
    paths = [str(path.absolute()) for path in text_paths(options.text) if path != Path("-")]
    if paths and not any("$" in path for path in paths):  # A config cannot hold a `$`.
        nlp.config["paths"]["text"] = paths
