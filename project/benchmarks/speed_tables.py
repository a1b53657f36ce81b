"""The tables of speed and memory."""

from benchmarks.figures import Figures, Lines, name, number, ratio
from benchmarks.jobs import VARIANTS
from scripts.corpora import PINS, SAMPLE


def speed(f: Figures) -> Lines:
    for row in (row for row in f.speed if row["measure"] == "throughput"):
        own, spacy = row.get, f.measured("throughput", row["corpus"], "spacy").get("words_per_s")
        cells = {
            "Cold words/s": number(own("words_per_s"), ",.0f"),
            "Cold, against spaCy": ratio(own("words_per_s"), spacy),
            "Warm, against spaCy": ratio(own("warm_words_per_s"), spacy),
            "20 new words": number(own("latency_ms"), ".2f", " ms"),
            "Those, against tokenizing": ratio(own("latency_ms"), own("tokenizing_ms")),
            "Load": number(own("load_s"), ".2f", " s"),
            "Peak memory": number(own("peak_mb"), ",.0f", " MB"),
        }
        variant = f", {VARIANTS[row['variant']].title.lower()}" if row["variant"] else ""
        yield f"{row['corpus']}, {name(row['system'])}{variant}", cells


def time_to_spacy(f: Figures) -> Lines:
    for corpus in (*PINS, SAMPLE):
        for spacy, ours in zip(
            f.rows(corpus, "spacy")[:1], f.rows(corpus, "default"), strict=False
        ):
            if not spacy["training"].get("curve"):
                continue
            seconds, best = spacy["training"]["curve"][-1]
            reached = next((s for s, score in ours["training"]["curve"] if score >= best), None)
            cells = {
                "spaCy's best dev score": number(best),
                "spaCy": number(seconds, ",.0f", " s"),
                "`default`": "never" if reached is None else number(reached, ",.0f", " s"),
                "Share": ratio(reached, seconds),
            }
            yield corpus, cells


def scaling(f: Figures) -> Lines:
    for row in f.speed:
        get, kind = row.get, row["measure"]
        if kind == "long-doc":
            found = {
                "Tagging 1,000,000 tokens against 100,000": ratio(get("whole_s"), get("tenth_s")),
                "Peak memory for that Doc, above the pipeline's": f"{get('extra_mb'):,.0f} MB",
            }
        elif kind == "training":
            label = f"Training on {get('tokens_ratio'):.1f} times the tokens"
            found = {label: ratio(get("whole_s"), get("tenth_s"))}
        elif kind == "many-texts":
            sizes = ", ".join(f"{get(f'mb_{part}'):,.0f}" for part in range(1, 5))
            found = {"Memory after each quarter of 1,000,000 different texts": f"{sizes} MB"}
        elif kind == "threads":
            speed_up = ratio(get("threads_1_s"), get("threads_2_s"))
            found = {"Speed-up from training on two threads": speed_up}
        elif kind == "one-line":
            seconds = f"{get('tag_s'):.1f} s ({get('import_s'):.1f} s)"
            found = {"`taskoov tag` on one line (`spacy --help`)": seconds}
        elif kind == "workers":
            found = {
                "Speed-up from `tag --workers 2`": ratio(get("workers_1_s"), get("workers_2_s")),
                "From a local Dask cluster of two": ratio(get("workers_1_s"), get("dask_s")),
                "From `nlp.pipe` in two threads": ratio(get("threads_1_s"), get("threads_2_s")),
            }
        else:
            continue
        for label, cell in found.items():
            yield label, {"Model": f"{row['corpus']}, {name(row['system'])}", "Result": cell}
