"""Which files of a folder are read, where a tool or a dataset has laid it out."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from spacy_taskoov.corpora.files.source import Source

NOT_DATA = "Files skipped as not being data"
_NOT_DATA = re.compile(
    r".*\.(conf|cfg|ini|db|py|ya?ml|pdf|bak|lock)|"
    # What Hugging Face and doccano keep beside their data.
    r"(dataset_infos?|dataset_dict|state|label_config)\.json",
    re.IGNORECASE,
)
ABOUT_DATA = re.compile(r"(readme|licen[cs]e|changelog|citation)(\.\w+)?|.*\.md", re.IGNORECASE)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "testb"), "test"),
}
_SERVING = {"train": ["train"], "dev": ["dev", "test"], "test": ["test", "dev"]}


def data_files(source: Source, folder: Path) -> list[Path]:
    """`source` is the folder itself, or the archive that was unpacked into it."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if not any(p.startswith((".", "~$", "__MACOSX")) for p in file.relative_to(folder).parts)
        and file.is_file()
    ]
    annotated = {file.with_suffix("") for file in files if file.suffix.lower() == ".ann"}
    # brat's texts are read together with their annotations.
    files = [f for f in files if f.suffix.lower() != ".txt" or f.with_suffix("") not in annotated]
    rules = [_not_data, _dataset_caches, _inception_extras]
    if source.options.task is not None:
        rules += [_about_data, _unannotated, _other_splits]
    for rule in rules:
        reasons = dict(rule(files, source))
        for file, reason in reasons.items():
            source.findings.note(reason, str(source.name / file.relative_to(folder)))
        files = [file for file in files if file not in reasons]
    return files


# Each rule yields the files that it leaves out, with the reason.
LeftOut = Iterator[tuple[Path, str]]


def _not_data(files: Sequence[Path], source: Source) -> LeftOut:
    return ((file, NOT_DATA) for file in files if _NOT_DATA.fullmatch(file.name))


def _about_data(files: Sequence[Path], source: Source) -> LeftOut:
    return ((file, NOT_DATA) for file in files if ABOUT_DATA.fullmatch(file.name))


def _dataset_caches(files: Sequence[Path], source: Source) -> LeftOut:
    """A Hugging Face dataset's state.json names its data. Other files are what `map` cached."""
    for folder in {file.parent for file in files if file.suffix == ".arrow"}:
        try:
            state = json.loads((folder / "state.json").read_bytes())
            named = {entry["filename"] for entry in state["_data_files"]}
        except (OSError, ValueError, LookupError, TypeError):
            continue
        unnamed = (file for file in files if file.parent == folder and file.name not in named)
        yield from ((file, "Files that a dataset's state.json does not name") for file in unnamed)


def _inception_extras(files: Sequence[Path], source: Source) -> LeftOut:
    """A project's backup also holds its sources, settings and logs."""
    projects = {file.parent for file in files if file.match("exportedproject*.json")}
    for file in files if projects else ():
        for project in projects.intersection(file.parents):
            if file.relative_to(project).parts[0] not in ("annotation", "curation"):
                yield file, "Files of an INCEpTION project that hold no annotations"


def _unannotated(files: Sequence[Path], source: Source) -> LeftOut:
    """INCEpTION keeps each document as it was imported, as each user left it, and as curated."""
    brat_folders = {file.parent for file in files if file.suffix == ".ann"}
    curated = {(f.parents[2], f.parent.name) for f in files if f.match("curation/*/*")}
    for file in files:
        document = file.parent
        if file.suffix == ".txt" and document in brat_folders:
            yield file, "Texts with no .ann file, left out"
        elif file.stem == "INITIAL_CAS":
            yield file, "Documents as they were before anyone opened them, left out"
        elif (document.parent.parent, document.name) in curated and file.match("annotation/*/*"):
            yield file, "Annotations that a curator's version replaces"


def _other_splits(files: Sequence[Path], source: Source) -> LeftOut:
    """Only where most names say train, dev or test: one document may be about a train."""
    shared = Path(os.path.commonpath(files)) if files else Path()
    splits = {file: split_of(str(file.relative_to(shared))) for file in files}
    named = [split for split in splits.values() if split]
    is_split = len(set(named)) > 1 and 2 * len(named) > len(files)
    if is_split and (chosen := choose_split(named, source)):
        kept = (chosen, None) if chosen == "train" else (chosen,)
        kind = f"Files of other splits than {chosen}, left out"
        yield from ((file, kind) for file, split in splits.items() if split not in kept)


def split_of(name: str) -> str | None:
    """The split that a word of the name stands for."""
    words = re.findall("[a-z]+", name.lower())
    return next((_SPLITS[word] for word in words if word in _SPLITS), None)


def choose_split(splits: Collection[str | None], source: Source) -> str | None:
    """The split that serves what the data is read for."""
    use = source.options.split
    source.findings.has_dev_split |= use == "train" and {"train", "dev"} <= set(splits)
    return next((split for split in _SERVING[use] if split in splits), None)
