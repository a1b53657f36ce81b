"""Which weights a run kept and what dev chose for them, to print and to store in meta.json."""

from spacy.language import Language

from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.loading import own_labeller
from spacy_taskoov.training.checkpoints import Info
from spacy_taskoov.training.progress import stage_of

META_KEY = "taskoov_training"  # Holds one record under each trained component's name.


class Choices:
    """Follows the labeller for a task through the dev evaluations of a run."""

    def __init__(self, nlp: Language, task: str) -> None:
        labeller = own_labeller(nlp, task)
        assert labeller is not None
        self._labeller, self._stage = labeller, "teacher"
        self._kept: dict[str, int] = {}  # The step of each stage's best weights.
        self._best = 0.0
        self.stopped = ""  # Why training ended.

    def note(self, info: Info) -> None:
        (_, best), stage = self._labeller.session.judged, stage_of(self._labeller)
        if info["step"] and (best > self._best or not best):
            self._kept[self._stage], self._best = info["step"], best
        if stage == "student" != self._stage:  # "both" has to beat the student's best.
            self._best = 0.0
        self._stage = stage

    def store_in(self, saved: Language) -> list[str]:
        """Put the choices in the meta of the run's best pipeline, and return them in words."""
        own = saved.get_pipe(self._labeller.name)
        assert isinstance(own, Labeller)
        decoding = own.network.decoding.overruled(recall_bias=own.cfg.get("recall_bias"))
        chosen = {"replace_below": own.student_reach, "recall_bias": decoding.recall_bias}
        chosen = {key: value for key, value in chosen.items() if key in own.cfg}
        record = {"stopped_because": self.stopped, "kept_steps": self._kept, **chosen}
        saved.meta.setdefault(META_KEY, {})[own.name] = record

        kept = [f"the {stage} of step {step:,}" for stage, step in self._kept.items()]
        if "both" in self._kept:
            kept = [f"the teacher and student of step {self._kept['both']:,}"]
        lines = ["", f"Training stopped because {self.stopped}."]
        lines.append(f"Kept {' and '.join(kept) or 'the last weights, as dev was not scored'}.")
        off = "is off" + " until the pipeline is adapted to new text" * bool(decoding.adapted_below)
        on = f"helps with words seen fewer than {own.student_reach} times"
        meanings = {
            "replace_below": f"the student {on if own.student_reach else off}",
            "recall_bias": "the higher it is, the more rare words get a label",
        }
        for key, value in chosen.items():
            if value is not None and self._kept:
                chooser = "Dev chose" if own.cfg[key] is None else "You set"
                lines.append(f"{chooser} {key} = {value:g}: {meanings[key]}.")
        return lines
