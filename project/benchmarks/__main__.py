"""Train and score the studies, measure speed, and write the docs' tables from the results."""

import argparse
import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.jobs import PEERS, STUDIES, VARIANTS, Job, plan
from benchmarks.measuring import use_threads
from benchmarks.results import HERE, JOB_KEY, open_results, open_study
from scripts.commands import run_script
from spacy_taskoov.errors import TaskoovError, check_choice

if TYPE_CHECKING:
    from benchmarks.runner import Runner

_MEASURES = (
    "throughput",
    "long-doc",
    "many-texts",
    "training",
    "threads",
    "one-line",
    "workers",
    "million-names",
)


def run(args: argparse.Namespace) -> None:
    """Train and score the jobs of the studies that have no result yet."""
    for variant in args.variants or ():
        check_choice("variant", variant, VARIANTS)
    choices = {name: getattr(args, name) for name in ("corpora", "systems", "variants", "seeds")}
    jobs = plan(args.studies, **choices)
    if args.list:
        results = open_results(args.results)[0]
        print(*(f"{job}{' (done)' if results.get(job) else ''}" for job in jobs), sep="\n")
    elif failed := _runner(args).run(jobs):
        raise TaskoovError(f"These jobs failed: {', '.join(map(str, failed))}.")


def speed(args: argparse.Namespace) -> None:
    """Measure speed and memory, first training any model that is missing."""
    runner, results = _runner(args), open_results(args.results)[1]
    from benchmarks.name_lists import measure_million
    from benchmarks.speed import measure

    for name in args.measures:
        if name == "million-names":
            data = runner.data("twitter15")
            measure_million(data, results, repeats=args.repeats or 3, scale=args.scale)
            continue
        is_race = name == "throughput"
        systems = args.systems or ["default", *(PEERS if is_race else ())]
        for corpus in args.corpora or ["conll02-es", *(["ud-en-ewt"] if is_race else ())]:
            variants = args.variants or [""]
            jobs = [Job(corpus, s, v) for s in systems for v in ([""] if s in PEERS else variants)]
            repeats = args.repeats or (3 if is_race else 1)
            measure(name, jobs, runner, results, repeats=repeats, scale=args.scale)


def loop(args: argparse.Namespace) -> None:
    """Measure the annotation loop: first models, distilled, suspects, uncertainty, going on."""
    use_threads(1)
    from benchmarks import annotation

    results = open_study(args.results, "annotation")
    for study in args.studies or annotation.STUDIES:
        check_choice("study", study, annotation.STUDIES)
        annotation.measure(study, args.corpora, args.seeds, args.source, results)


def forget(args: argparse.Namespace) -> None:
    """Delete the scores and models that match every choice, so that `run` makes them again."""
    choices = [args.corpora, args.systems, args.variants, args.seeds]
    if not any(choices):
        raise TaskoovError("Say what to forget, with --corpora, --systems, --variants or --seeds.")
    results = open_results(args.results)[0]
    jobs = {Job(*(row[name] for name in JOB_KEY)) for row in results.rows()}
    for path in args.models.glob("*/*/trained.json"):  # Some have no scores.
        *names, seed = path.parent.name.split(".")
        jobs.add(Job(path.parts[-3], *names)._replace(seed=int(seed)))
    for job in sorted(jobs):
        if all(not chosen or value in chosen for value, chosen in zip(job, choices, strict=True)):
            results.remove(job)
            shutil.rmtree(args.models / str(job), ignore_errors=True)
            print(f"Forgot {job}")


def show(args: argparse.Namespace) -> None:
    """Print tables by name, or all of them."""
    from benchmarks.figures import Figures
    from benchmarks.tables import TABLES, render

    figures = Figures(args.results, args.corpora)
    for name in args.tables or TABLES:
        print(f"{name}\n\n{render(name, figures)}\n")


def docs(args: argparse.Namespace) -> None:
    """Rewrite the tables of the README and the benchmark pages, and the picture."""
    from benchmarks.pages import generate

    for path, text in generate(args.results).items():
        path.write_text(text, "utf-8")


def _runner(args: argparse.Namespace) -> "Runner":
    use_threads(args.threads)
    from benchmarks.runner import Runner

    if (args.set or args.scale != 1) and args.results == HERE / "results":
        raise TaskoovError("--set and --scale are for trials. Add --results DIR --models DIR.")
    return Runner(open_results(args.results)[0], args.models.resolve(), args.source, args.set)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in (run, speed, loop, forget, show, docs):
        sub = commands.add_parser(command.__name__, help=command.__doc__)
        sub.set_defaults(command=command, scale=1)
        add = sub.add_argument
        add("--results", type=Path, default=HERE / "results", help="The folder of results.")
        if command is not docs:
            add("--corpora", nargs="*")
        if command in (run, speed, forget):
            add("--systems", nargs="+", help="Presets, spacy or crfsuite.")
            add("--models", type=Path, default=HERE / "models", help="The folder of models.")
            add("--variants", nargs="+", help="From jobs.py; '' is the plain system.")
        if command in (run, forget):
            add("--seeds", nargs="*", type=int)
        if command in (run, speed):
            add("--source", default="", help="A folder of corpora, in place of the download.")
            add("--threads", type=int, default=1)
            add("--set", type=json.loads, default={}, metavar="JSON", help="Config overrides.")
    add = commands.choices["run"].add_argument
    add("studies", nargs="+", choices=STUDIES)
    add("--list", action="store_true", help="Only list the jobs.")
    add = commands.choices["speed"].add_argument
    add("measures", nargs="+", choices=_MEASURES)
    add("--repeats", type=int, help="Runs to take the median of: 3 for throughput, else 1.")
    add("--scale", type=float, default=1, help="Shrink the long inputs by this factor.")
    add = commands.choices["loop"].add_argument
    add("studies", nargs="*")
    add("--seeds", nargs="+", type=int, default=[0])
    add("--source", default="", help="A folder of corpora, in place of the download.")
    commands.choices["show"].add_argument("tables", nargs="*")
    return parser


def main(*arguments: str) -> None:
    args = _parser().parse_args(arguments)
    args.command(args)


if __name__ == "__main__":
    run_script(main)
