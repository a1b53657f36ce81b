"""The scores in a pipeline's meta.json, from which `spacy package` writes its model card."""

from typing import Any

from spacy_taskoov.report.outcome import Outcome, key_starts
from spacy_taskoov.report.plain_text import TITLES, interval, unscored_remark


def put_scores(meta: dict[str, Any], outcome: Outcome, data: str) -> None:
    """Replace one component's scores, and say in the notes which `data` gave them."""
    task, row = outcome.task, outcome.subsets[""]
    own = key_starts(task, outcome.prefix)
    kept = {k: v for k, v in meta.get("performance", {}).items() if not k.startswith(own)}
    new = {k: v for k, v in outcome.scores().items() if k.startswith(own) and v is not None}
    meta["performance"] = kept | new
    start = f"The scores of `{outcome.name}` are from "
    note = (
        f"{start}{data}, with {row.support:,} {task.items}. The 95% interval of its "
        f"{TITLES[task.measures[-1]]} is {interval(row.score)}."
    )
    note = " ".join([note, *unscored_remark(outcome)])
    notes = [part for part in meta.get("notes", "").split("\n\n") if not part.startswith(start)]
    meta["notes"] = "\n\n".join(filter(None, [*notes, note]))
