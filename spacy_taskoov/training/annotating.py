"""Which annotator a run has, and the data of a run that has no labels."""

from spacy.language import Language

from spacy_taskoov.annotators.base import Annotator
from spacy_taskoov.annotators.first_model import ListAnnotator
from spacy_taskoov.annotators.transformer import CACHE, TransformerAnnotator
from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.unlabelled import read_sentences
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.presets import DISTILLED, usual_encoder_model
from spacy_taskoov.training.options import RunOptions

_FEW_LABELS = 50_000  # Tokens. With fewer, pretrained knowledge gains most.


def preset_annotator(options: RunOptions, lang: str) -> Annotator | None:
    """Loading it shows before any work whether the extra and the download are there."""
    if options.preset != DISTILLED:
        return None
    if not options.text:
        raise TaskoovError(
            "The distilled preset learns from text that a transformer labels. Add --text, or "
            "choose the preset pieces or transformer."
        )
    model = options.encoder_model or usual_encoder_model(lang)
    say = None if options.quiet else options.say
    most_steps = options.overrides.get("training.max_steps")
    return TransformerAnnotator(model, options.output, options.max_minutes, most_steps, say)


def annotator_lines(
    annotator: Annotator | None, labeller: Labeller, options: RunOptions
) -> list[str]:
    """The annotator's closing lines, or where a stronger one would help, a word of it."""
    if options.quiet:
        return []
    if annotator:
        return annotator.closing_lines(labeller)
    is_small = labeller.lexicon.counts.total() < _FEW_LABELS
    if is_small and options.text and options.preset == "default" and options.start_from is None:
        return [
            "With this few labels, --preset distilled is usually more accurate, and about as fast "
            "to run. It downloads a transformer to label the text, and takes longer to train."
        ]
    return []


def is_resumed(options: RunOptions) -> bool:
    """Does the output folder hold a run of the distilled preset that did not finish?"""
    return options.preset == DISTILLED and bool(
        options.output and (options.output / CACHE).is_dir()
    )


def check_no_labels(runs: list[RunOptions], *, has_dev: bool) -> None:
    options = runs[0]
    if [run.task for run in runs] != ["ner"] or not (options.text and options.names):
        raise TaskoovError(
            "There is no labelled data. Give TRAIN, or else --task ner with --text and --names."
        )
    if has_dev or options.dev_share or options.refit or options.start_from is not None:
        raise TaskoovError(
            "--dev, --dev-share, --refit and --from need labelled training data. Give the labels "
            "that you have as TRAIN, or leave those flags out."
        )
    if options.preset not in ("default", "pieces", DISTILLED):
        raise TaskoovError(
            f"The {options.preset} preset needs labelled data. With none, choose default, pieces "
            "or distilled."
        )


def list_annotator(nlp: Language, options: RunOptions, stronger: Annotator | None) -> ListAnnotator:
    """Read the text, and label it with the lists."""
    findings = Findings()
    reading = ReadOptions(None, format=options.text_format, encoding=options.reading.encoding)
    text = read_sentences(options.text, nlp, reading, findings, quiet=options.quiet)
    annotator = ListAnnotator(nlp, options.names.read(Findings()), text, stronger)
    options.say(
        f"Unlabelled text: {findings.totals['tokens']:,} tokens. The lists match "
        f"{len(annotator.found.matches.starts):,} times in the "
        f"{len(annotator.found.tags):,} that the model learns from.",
        *findings.lines(),
    )
    return annotator
