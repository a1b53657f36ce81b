"""`taskoov inspect`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.cli.options import NAMES, READING_LABELS, LabelledFile, Lang, Task, takes
from spacy_taskoov.corpora import Findings, ReadOptions, read_docs
from spacy_taskoov.corpora.given import blank_pipeline
from spacy_taskoov.corpora.names.lists import describe_reading, read_name_lists
from spacy_taskoov.errors import TaskoovError

_EXAMPLES = 10
_DOCS_TOKENIZED = 100  # The tokenizer is tried on this many.


@takes(*NAMES, *READING_LABELS)
def inspect(
    train: LabelledFile,
    task: Task,
    dev: Annotated[
        Path | None, typer.Argument(metavar="DEV", help="Labelled data to compare it with.")
    ] = None,
    lang: Lang = "xx",
    verbose: Annotated[
        bool, typer.Option("--verbose", "-V", help=f"List repairs past the first {_EXAMPLES}.")
    ] = False,
    **keywords: Any,
) -> None:
    """Show what labelled data holds, what is wrong with it, and which preset suits it.

    Fails if the data cannot be trained on.
    """
    from spacy_taskoov.corpora.align.tokenizers import tokenizer_notes
    from spacy_taskoov.corpora.checks import summary
    from spacy_taskoov.corpora.checks.faults import find_faults, find_warnings
    from spacy_taskoov.corpora.checks.profile import Profile

    names, name_column = keywords.pop("names"), keywords.pop("name_column")
    reading = ReadOptions(task, **keywords)
    nlp, name_findings = blank_pipeline(lang), Findings()
    name_lists, kept = read_name_lists(names or (), name_findings, name_column), dict[str, list]()
    notes: list[str] = []

    def read(title: str, path: Path, known: Profile | None, findings: Findings) -> Profile:
        options = replace(reading, split="dev") if known else reading
        docs = read_docs(path, nlp, options, by_sentence=False, findings=findings)
        if name_lists:
            docs = iter(kept.setdefault(title, list(docs)))
        first = list(islice(docs, _DOCS_TOKENIZED))
        profile = Profile(chain(first, docs), task, known)
        if known is None:
            notes.extend(tokenizer_notes(first, nlp, profile.task, findings))
        examples = None if verbose else _EXAMPLES
        _section(f"{title}: {path}", summary.describe_file(profile, findings, examples))
        return profile

    train_profile = read("Training data", train, None, findings := Findings())
    if dev is None and findings.has_dev_split:
        dev = train
    dev_profile = None if dev is None else read("Dev data", dev, train_profile, Findings())
    _section("Labels", summary.label_table(train_profile, dev_profile))
    _section("Rare words", summary.rare_words(train_profile, dev_profile))
    if name_lists:
        from spacy_taskoov.report.name_coverage import describe_lists

        lines = describe_lists(name_lists, kept, train_profile.task, train_profile.lexicon, lang)
        _section("Name lists", [*lines, *describe_reading(name_findings)])
    if notes:
        _section("Tokenizer", notes)
    _section("Warnings", find_warnings(train_profile, dev_profile, reading.outside) or ["None."])
    if faults := find_faults(train_profile, dev_profile):
        raise TaskoovError(" ".join(faults))
    _section("Presets", summary.preset_advice(train_profile))


def _section(title: str, lines: Iterable[str]) -> None:
    typer.echo("\n  ".join([title, *lines]) + "\n")
