"""Get the corpus's files, and note in assets/NAME.json where they are and how to read them."""

import argparse
import re
from pathlib import Path

from scripts.commands import run_script
from scripts.corpora import PINS, SAMPLE, SPLITS, Corpus, get_corpus
from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.tasks import TASKS

_TASKS = {**{name: (name,) for name in TASKS}, "both": ("ner", "pos")}
_EXTRA = ("text", "names")  # Files with no labels.
_NAME = re.compile(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")  # It becomes part of a package's name.


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    for name in ("source", *SPLITS, *_EXTRA, "task", "lang", "column"):
        parser.add_argument(f"--{name}", default="")
    args, assets = parser.parse_args(arguments), Path("assets").resolve()
    if any(getattr(args, name) for name in (*SPLITS, *_EXTRA, "task", "column")):
        corpus = _own_files(args)
    else:
        corpus = get_corpus(args.corpus, args.source, assets)
    corpus.save(assets / f"{corpus.name}.json")
    for split, path in corpus.files.items():
        print(f"{split}: {path}")


def _own_files(args: argparse.Namespace) -> Corpus:
    if not (args.train and args.test):
        raise TaskoovError(
            "vars.dev, task, column, text and names are for your own files, which need both "
            "--vars.train FILE and --vars.test FILE."
        )
    if args.corpus in (SAMPLE, *PINS) or not _NAME.fullmatch(args.corpus):
        raise TaskoovError(
            f"vars.corpus is {args.corpus!r}; your own files need a name of their own, in letters, "
            "digits and dashes, as in --vars.corpus contracts."
        )
    check_choice("vars.task", args.task, _TASKS)
    given = {key: getattr(args, key) for key in (*SPLITS, *_EXTRA)}
    files = {key: Path(path).expanduser().resolve() for key, path in given.items() if path}
    for path in files.values():
        if not path.exists():
            raise TaskoovError(
                f"{path}: there is no such file. A relative path starts at the project's folder."
            )
    flags = ("--column", args.column) if args.column else ()
    extra = {key: (str(files.pop(key)),) for key in _EXTRA if key in files}
    return Corpus(args.corpus, args.lang or "xx", _TASKS[args.task], files, flags, **extra)


if __name__ == "__main__":
    run_script(main)
