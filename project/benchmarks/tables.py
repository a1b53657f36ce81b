"""The tables. Each yields lines: a label, and cells by heading. Empty lines and columns go."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from benchmarks import annotation_tables, speed_tables
from benchmarks.figures import (
    MISSING,
    Figures,
    Lines,
    beside,
    mean,
    name,
    number,
    pair,
    score,
    spread,
    values,
)
from benchmarks.jobs import ABLATIONS, AUGMENTERS, METHODS, PAPER_CORPORA, PEERS, VARIANTS
from benchmarks.morphology_tables import many_labels, morphology
from benchmarks.name_tables import million_names, name_gains
from benchmarks.no_dev_tables import curve, estimates, no_dev, no_dev_headline, presets, text_scale
from benchmarks.results import Row
from benchmarks.span_tables import spans
from scripts.corpora import PINS, SAMPLE
from spacy_taskoov.errors import check_choice

_CORPORA = (*PINS, SAMPLE)
_RACE = (*PEERS, "default")
_SYSTEMS = (*_RACE, "pieces", "memory", "transformer")
_SPLITS = ("dev", "test")


def _by_system(f: Figures, cell: Callable[[list[Row]], str], systems: Sequence[str]) -> Lines:
    for corpus in _CORPORA:
        yield corpus, {name(system): cell(f.rows(corpus, system)) for system in systems}


def _by_variant(f: Figures, system: str, variants: Sequence[str], view: str) -> Lines:
    studied = [c for c in _CORPORA if any(f.rows(c, system, v) for v in variants if v)]
    for variant in variants:
        title = VARIANTS[variant].title if variant else name(system)
        yield title, {corpus: pair(f.rows(corpus, system, variant), view) for corpus in studied}


def _cost(rows: list[Row]) -> str:
    seconds, size = (mean(rows, "training", key) for key in ("cpu_s", "mb"))
    cached = "*" if any(values(rows, "training", "warm_cache")) else ""
    return beside(number(seconds, ",.0f", f" s{cached}"), number(size, ".1f", " MB"))


def _student(f: Figures, systems: Sequence[str]) -> Lines:
    for system, corpus in product(systems, _CORPORA):
        rows = f.rows(corpus, system)
        cells = {}
        for split in _SPLITS:
            on, off = score(rows, split), score(rows, f"{split}/student-off")
            cells[f"Gain on {split}"] = number(
                None if on is None or off is None else on - off, "+.2f"
            )
        below = ", ".join(map(str, values(rows, "replace_below"))) or MISSING
        scores = {"Teacher alone": spread(rows, "test/student-off"), "Both": spread(rows, "test")}
        yield f"{corpus}, {name(system)}", {**scores, **cells, "`replace_below`": below}


def _calibration(f: Figures) -> Lines:
    for corpus in _CORPORA:
        rows, subsets = f.rows(corpus, "default"), {"All entities": "all", "OOV entities": "oov"}
        yield (
            corpus,
            {k: number(score(rows, "test", f"{s}_ece"), ".3f") for k, s in subsets.items()},
        )


def _oov_counts(f: Figures) -> Lines:
    for corpus in PAPER_CORPORA:
        rows, cells = [row for row in f.accuracy if row["corpus"] == corpus], {}
        rows = [row for row in rows if row["variant"] in ("", "cnn")]
        for split in _SPLITS:
            oov, total = (score(rows, split, key) for key in ("oov_gold", "all_gold"))
            published = f.published(split, corpus, "oov-count")
            cells[f"OOV in {split}"] = beside(number(oov, ".0f"), published)
            cells[f"Share of {split}"] = number(oov and total and oov / total, ".1%")
        yield corpus, cells


def _paper(f: Figures, task: str, setting: str = "") -> Lines:
    corpora = [corpus for corpus in PAPER_CORPORA if PINS[corpus][0]["task"] == task]
    for variant, method in product(("", "cnn"), METHODS):
        cells = {
            f"{corpus} {split}": beside(
                spread(f.rows(corpus, method, variant), split + setting),
                f.published(split, corpus, method, variant),
            )
            for corpus, split in product(corpora, _SPLITS)
        }
        yield f"{'CNN' if variant else 'BiLSTM'}, {METHODS[method]}", cells


def _paper_scale(f: Figures) -> Lines:
    columns = {"dev": "Dev", "test": "Test", "test/all-oov": "Test, every OOV word replaced"}
    for corpus, method in product(PAPER_CORPORA, METHODS):
        rows = f.rows(corpus, method, "unit-scale")
        cells = {
            title: beside(spread(rows, view), f.published(view.partition("/")[0], corpus, method))
            for view, title in columns.items()
        }
        yield f"{corpus}, {METHODS[method]}", cells


def _pooling(f: Figures) -> Lines:
    for system, corpus in product(("transformer", "memory"), _CORPORA):
        pooled, plain = (f.rows(corpus, system, variant) for variant in ("", "no-pooling"))
        theirs = _AKBIK.get(corpus, (MISSING, MISSING))
        cells = {
            "No pooling": beside(spread(plain, "test", "all"), theirs[0]),
            "Mean pooling": beside(spread(pooled, "test", "all"), theirs[1]),
            "OOV, no pooling": spread(plain, "test"),
            "OOV, mean pooling": spread(pooled, "test"),
            "Dev, no pooling": spread(plain, "dev", "all"),
            "Dev, mean pooling": spread(pooled, "dev", "all"),
        }
        yield f"{corpus}, {name(system)}", cells


def _robustness(f: Figures) -> Lines:
    for corpus, system, variant in product(_CORPORA, _SYSTEMS, ("", "keep-case", *AUGMENTERS)):
        rows = f.rows(corpus, system, variant)
        cells = {title: number(score(rows, view, "all")) for view, title in _CHANGED.items()}
        if any(score(rows, view, "all") is not None for view in _CHANGED if view != "test"):
            change = f" {VARIANTS[variant].title.lower()}" if variant else ""
            yield f"{corpus}, {name(system)}{change}", cells


def _articles(f: Figures) -> Lines:
    texts = {
        "test": "By sentence",
        "marked": "Articles",
        "articles": "Articles, no sentence starts",
        "marked-dev": "Dev articles",
    }
    settings = {"/mentions-off": "`mention_weight` 0", "": "`default`"}
    for corpus, (setting, label) in product(_CORPORA, settings.items()):
        rows = f.rows(corpus, "default")
        if score(rows, "articles") is not None:
            yield (
                f"{corpus}, {label}",
                {title: pair(rows, t + setting) for t, title in texts.items()},
            )


def _hardware(f: Figures) -> Lines:
    runs = [*(row["training"] for row in f.accuracy), *f.speed]
    for cpu, threads in sorted({(run["cpu"], run.get("threads", 1)) for run in runs}):
        count = sum((run["cpu"], run.get("threads", 1)) == (cpu, threads) for run in runs)
        yield cpu, {"Threads": str(threads), "Runs": str(count)}


# Test F1 without and with mean pooling, from Table 1 of Akbik et al. (2019).
_AKBIK = {"conll02-nl": ("90.16", "90.44"), "wnut17": ("49.49", "49.59")}
_POOLING = ("no-pooling", "", "min", "max", "no-words-no-pooling", "no-words")
_CHANGED = {
    "test": "As it is",
    "lower": "Lower case",
    "upper": "Upper case",
    "swapped": "New names",
}

TABLES: dict[str, Callable[[Figures], Lines]] = {
    "peers": partial(_by_system, cell=pair, systems=_RACE),
    "unseen": lambda f: _by_system(f, partial(spread, view="test", subset="unseen"), _RACE),
    "cost": partial(_by_system, cell=_cost, systems=_SYSTEMS),
    "student": partial(_student, systems=("default", "pieces")),
    "paper-student": partial(_student, systems=["paper"]),
    "no-dev": no_dev,
    "no-dev-headline": no_dev_headline,
    "presets": presets,
    "pooling": _pooling,
    "estimates": estimates,
    "text-scale": text_scale,
    "names": name_gains,
    "million-names": million_names,
    "ablation": partial(_by_variant, system="default", variants=("", *ABLATIONS), view="dev"),
    "calibration": _calibration,
    "memory": partial(_by_variant, system="memory", variants=_POOLING, view="test"),
    "transformer": partial(_by_variant, system="transformer", variants=_POOLING, view="test"),
    "distilled": annotation_tables.distilled,
    "curve": curve,
    "robustness": _robustness,
    "articles": _articles,
    "paper-oov": _oov_counts,
    "paper-pos": partial(_paper, task="pos"),
    "paper-ner": partial(_paper, task="ner"),
    "paper-pos-all-oov": partial(_paper, task="pos", setting="/all-oov"),
    "paper-ner-all-oov": partial(_paper, task="ner", setting="/all-oov"),
    "paper-scale": _paper_scale,
    "speed": speed_tables.speed,
    "time-to-spacy": speed_tables.time_to_spacy,
    "scaling": speed_tables.scaling,
    "no-labels": annotation_tables.no_labels,
    "suspects": annotation_tables.suspects,
    "uncertainty": annotation_tables.uncertainty,
    "going-on": annotation_tables.going_on,
    "morphology": morphology,
    "many-labels": many_labels,
    "spans": spans,
    "hardware": _hardware,
}


def render(table: str, figures: Figures) -> str:
    check_choice("table", table, TABLES)
    lines = [line for line in TABLES[table](figures) if set(line[1].values()) - {MISSING}]
    if not lines:
        return "Not measured."
    filled = {key for _, cells in lines for key, cell in cells.items() if cell != MISSING}
    headings = [key for key in dict.fromkeys(k for _, own in lines for k in own) if key in filled]
    grid = [["", *headings], [":--", *("--:" for _ in headings)]]
    grid += [[label, *(cells.get(key, MISSING) for key in headings)] for label, cells in lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in grid)
