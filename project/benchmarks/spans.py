"""Nested spans on LitBank beside spaCy's spancat, and both of our span finders on a flat corpus.

    python -m benchmarks.spans nested --source FOLDER
    python -m benchmarks.spans flat

FOLDER holds litbank/train, litbank/dev and litbank/test, with LitBank's brat files of entities.
"""

import time
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import median

import spacy
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc

import spacy_taskoov as taskoov
from benchmarks.data import lexicon_of
from benchmarks.results import Row
from benchmarks.study_command import StudyCommand
from benchmarks.training import train_spacy
from benchmarks.views import calibration_error
from scripts.commands import run_script
from scripts.corpora import get_corpus
from spacy_taskoov.corpora import ReadOptions, Record, read_corpus, read_docs
from spacy_taskoov.models.span_groups import scored_spans
from spacy_taskoov.tasks import get_task
from spacy_taskoov.tasks.f1 import f1
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.nesting import inner_ranges

SPACY_STEPS = 3000  # Its own limit is 20,000.
SPACY_SIZES = list(range(1, 9))  # 95% of the training spans. Its own 1 to 3 would hold 81%.
_FLAT, _FLAT_SENTENCES = "twitter15", 600

Found = tuple[int, int, int, str]  # A text's number, a range of its characters, and a label.


def nested(folder: Path, system: str, spacy_steps: int) -> Row:
    """`system` is "spacy" or one of our tasks. Each chooses its model on dev."""
    blank, options = spacy.blank("en"), ReadOptions("spans")
    files = [folder / "train", folder / "dev"]
    sentences = [list(read_docs(path, blank, options, by_sentence=True)) for path in files]
    start = time.process_time()
    if system == "spacy":
        nlp = _train_spacy(spacy_steps, *sentences)
    else:
        nlp = taskoov.train(*files, task=system, lang="en")
    row: Row = {"cpu_s": round(time.process_time() - start, 1)}
    row["max_steps"] = spacy_steps if system == "spacy" else 0
    lexicon = lexicon_of(sentences[0])
    for split in ("dev", "test"):
        row[split] = _score(nlp, list(read_corpus(folder / split, options)), lexicon)
    lines = [line for r in read_corpus(folder / "train", options) for line in _lines(r)]
    return row | {"words_per_s": _speed(nlp, lines[:3000])}


def flat(source: str, system: str) -> Row:
    corpus, prefix = get_corpus(_FLAT, source), get_task(system).prefix
    docs = taskoov.read_corpus(corpus.files["train"], task="ner")[:_FLAT_SENTENCES]
    start = time.process_time()
    nlp = taskoov.train(docs, corpus.files["dev"], task=system, lang=corpus.lang)
    row: Row = {"cpu_s": round(time.process_time() - start, 1)}
    for split in ("dev", "test"):
        scores = taskoov.evaluate(nlp, corpus.files[split]).scores
        row[split] = {key: round(100 * scores[f"{prefix}_{key}"], 2) for key in ("f", "oov_f")}
    return row


def _train_spacy(steps: int, *splits: Sequence[Doc]) -> Language:
    config = init_config(lang="en", pipeline=["spancat"], optimize="efficiency")
    config["components"]["spancat"]["suggester"]["sizes"] = SPACY_SIZES
    return train_spacy(config, steps, *splits)


def _lines(record: Record) -> list[str]:
    return (record.text or "").split("\n")


def _predict(nlp: Language, records: Sequence[Record]) -> dict[Found, float | None]:
    """The pipeline gets each line as a string, and tokenizes it itself."""
    found = {}
    for number, lines in enumerate(map(_lines, records)):
        offsets = accumulate((len(line) + 1 for line in lines), initial=0)
        for offset, doc in zip(offsets, nlp.pipe(lines), strict=False):
            ents = [(span, span._.ent_score) for span in doc.ents]
            for span, score in ents or scored_spans(doc, "sc"):
                found[number, offset + span.start_char, offset + span.end_char, span.label_] = score
    return found


def _score(nlp: Language, records: Sequence[Record], lexicon: Lexicon) -> Row:
    """By character offsets, so a span that the tokens cannot match still counts as missed."""
    gold, inner = set[Found](), set[Found]()
    for number, record in enumerate(records):
        ranges = inner_ranges(entity[:2] for entity in record.entities)
        gold |= {(number, *entity) for entity in record.entities}
        inner |= {(number, *entity) for entity in record.entities if entity[:2] in ranges}
    scores = _predict(nlp, records)
    found = set(scores)
    rare = {
        span
        for span in gold | found
        if any(map(lexicon.is_oov, records[span[0]].text[span[1] : span[2]].split()))
    }
    figures = {
        "f": f1(len(found & gold), len(found), len(gold)),
        "oov_f": f1(len(found & gold & rare), len(found & rare), len(gold & rare)),
        "inner_r": len(found & inner) / len(inner),
    }
    row: Row = {key: round(100 * float(value), 2) for key, value in figures.items()}
    return row | {"ece": calibration_error([*scores.values()], [span in gold for span in scores])}


def _speed(nlp: Language, lines: Sequence[str]) -> int:
    """Tokens a CPU second, from raw text: the median of three passes over a third each."""
    rates = []
    for part in range(3):
        start = time.process_time()
        tokens = sum(map(len, nlp.pipe(lines[part::3])))
        rates.append(tokens / (time.process_time() - start))
    return round(median(rates))


def main(*arguments: str) -> None:
    parser = StudyCommand("spans", __doc__, ("nested", "flat"))
    parser.add_argument("--systems", nargs="+", choices=("spans", "ner", "spacy"))
    parser.add_argument("--spacy-steps", type=int, default=SPACY_STEPS)
    args = parser.parse_args(arguments)
    is_nested = args.measure == "nested"
    for system in args.systems or ["spans", "ner", *["spacy"] * is_nested]:
        row = (
            nested(Path(args.source, "litbank"), system, args.spacy_steps)
            if is_nested
            else flat(args.source, system)
        )
        parser.keep(args, "litbank" if is_nested else _FLAT, system, row)


if __name__ == "__main__":
    run_script(main)
