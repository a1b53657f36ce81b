"""`--text`: the unlabelled text of a training run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.unlabelled import read_sentences, text_paths
from spacy_taskoov.nn.adapting import memory_of
from spacy_taskoov.pipeline.adapting import adapted_to
from spacy_taskoov.pipeline.loading import own_labeller
from spacy_taskoov.report.evaluation import trial_on
from spacy_taskoov.report.outcome import Outcome, run_trial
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
    shared = f" {text.dev_tokens:,} more are left out, as the dev data has them."
    options.say(
        f"Unlabelled text: {text.tokens:,} tokens.{shared * bool(text.dev_tokens)}",
        *findings.lines(),
    )
    if doubt:
        options.warn(doubt)


def name_text_files(nlp: Language, options: RunOptions) -> None:
    """Have the saved config name the text's files, so that `spacy train` reads them again."""
    paths = [str(path.absolute()) for path in text_paths(options.text) if path != Path("-")]
    if paths and not any("$" in path for path in paths):  # A config cannot hold a `$`.
        nlp.config["paths"]["text"] = paths


def memory_lines(
    nlp: Language, options: RunOptions, dev: Sequence[Doc], plain: Outcome
) -> Iterator[str]:
    """The dev scores with no memory, with the memory as it is saved, and after reading dev."""
    trial = trial_on(nlp, options.task, dev)
    labeller = trial.labeller
    if options.quiet or labeller is None or memory_of(labeller.network) is None:
        return
    without, setting = plain, labeller.cfg["replace_below"]
    if labeller.student_reach:
        labeller.cfg["replace_below"] = 0
        without = run_trial(nlp, trial, labeller.lexicon)
        labeller.cfg["replace_below"] = setting
    with adapted_to(labeller, [example.predicted for example in trial.examples]):
        adapted = run_trial(nlp, trial, labeller.lexicon)
    saved = "With the text, as saved" if options.text else "As saved"
    yield from ("", f"{'Dev score':<30}{'All':>8}{'OOV':>8}")
    for name, outcome in (("With no memory", without), (saved, plain), ("Adapted to dev", adapted)):
        scores = (outcome.subsets[subset].measure("f") for subset in ("", "oov"))
        yield f"{name:<30}" + "".join(
            "-".rjust(8) if s is None else f"{100 * s:8.2f}" for s in scores
        )
