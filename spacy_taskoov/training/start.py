"""`--from`: the pipeline that a run starts from, and into which its components go."""

import warnings
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import fix_random_seed, load_model_from_config
from thinc.api import Config

from spacy_taskoov.corpora.gold import split_sentences
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself
from spacy_taskoov.models.labeller import get_shim, has_trainable_embedder
from spacy_taskoov.nn.specs import MemoryStudentSpec
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.continuing import resume
from spacy_taskoov.pipeline.learning.first_network import find_memory
from spacy_taskoov.pipeline.loading import load_pipeline, own_labeller
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.overrides import naming_bad_settings


class Start:
    """A copy of the user's pipeline. If it has our component for the task, that one trains on.

    Only our components train, in a pipeline of their own. `nlp` holds the same objects, so saving
    it saves them along with all that it had.
    """

    def __init__(
        self, model: Language | str | Path, options: RunOptions, name: str = "the given pipeline"
    ) -> None:
        self.name = name if isinstance(model, Language) else str(model)
        self._task, self._overrides = get_task(options.task), options.overrides
        self._keep_case = options.keep_case
        with TemporaryDirectory() as folder:
            if isinstance(model, Language):
                model.to_disk(folder)
            self.nlp = self._load(folder if isinstance(model, Language) else model)
            labeller = own_labeller(self.nlp, self._task.name)
            if options.text and labeller and _give_memory_student(self.nlp, labeller):
                options.say(f"{labeller.name!r} gets a new student, which can use the text.")
                self.nlp.to_disk(folder)
                self.nlp = load_pipeline(folder)
        self.strings = list(self.nlp.vocab.strings)  # Before any data adds its words.
        self.labeller = own_labeller(self.nlp, self._task.name)
        if options.lang not in ("xx", self.nlp.lang):
            raise TaskoovError(f"--lang is {options.lang!r}, but {self.name} is {self.nlp.lang!r}.")
        if self.labeller and (options.preset != "default" or options.encoder_model):
            raise TaskoovError(
                f"{self.name} goes on with its own architecture. Leave out --preset and "
                "--encoder-model, or leave out --from to train a new model."
            )

    def has_trained_on(self, doc: Doc) -> bool:
        counts = self.labeller and self.labeller.word_counts
        return bool(counts and any(map(counts.has_counted, split_sentences(doc))))

    def take_components(self, config: Config) -> Language:
        """A pipeline with the run's settings and the components that go on training."""
        labeller, old = self.labeller, self.nlp.config.interpolate()["training"]
        assert labeller is not None
        memory, names, frozen = find_memory(self.nlp, labeller.name), [], []
        for name, component in self.nlp.pipeline:
            listeners = list(getattr(component, "listening_components", ()))
            if component is labeller or component is memory or labeller.name in listeners:
                names.append(name)
                # Training a shared encoder would spoil the other components that read it.
                if listeners[1:] or (listeners and name in old["frozen_components"]):
                    frozen.append(name)
        config = config.copy()
        config["nlp"]["pipeline"], config["components"] = [], {}
        config["initialize"]["components"] = {}
        for corpus in config["corpora"].values():
            if "spans_key" in corpus:
                corpus["spans_key"] = labeller.cfg["spans_key"]
        config["training"].update(frozen_components=frozen, annotating_components=frozen)
        kept = ["optimizer", "batcher"] if has_trainable_embedder(labeller.model) else ["optimizer"]
        for key in kept:
            if not any(given.startswith(f"training.{key}") for given in self._overrides):
                config["training"][key] = old[key]
        nlp = load_model_from_config(config, vocab=self.nlp.vocab, auto_fill=True)
        for name in names:
            nlp.add_pipe(name, source=self.nlp)
        fix_random_seed(config["system"]["seed"])
        resume(labeller, nlp, nlp.config.interpolate())
        return nlp

    def add_components(self, ours: Language) -> None:
        """Put new components in the place of the one that did their task, or else at the end."""
        nlp, kind = self.nlp, self._task.component
        names = nlp.component_names
        old = next((n for n in names if kind in (n, nlp.get_pipe_meta(n).factory)), None)
        if taken := sorted(set(ours.pipe_names) & set(names) - {old}):
            raise TaskoovError(
                f"{self.name} has a component {taken[0]!r} already, which this preset would "
                "replace. Choose a preset that has none, such as default or pieces."
            )
        place = len(names) if old is None else names.index(old)
        if old is not None:
            nlp.remove_pipe(old)
        if self._task.name == "pos" and f"components.{kind}.overwrite" not in self._overrides:
            # A tagger leaves alone what an earlier component has set, such as a morphologizer.
            assigned = {key for name in names[:place] for key in nlp.get_pipe_meta(name).assigns}
            if not assigned.isdisjoint(("token.tag", "token.pos")):
                ours.get_pipe_config(kind)["overwrite"] = True
        for number, name in enumerate(ours.pipe_names, place):
            is_last = number == len(nlp.component_names)
            with warnings.catch_warnings():
                if not ours.vocab.vectors.size:  # They read none, so any vectors will do.
                    warnings.filterwarnings("ignore", ".W113")
                nlp.add_pipe(name, source=ours, before=None if is_last else number)
        needs = [*nlp.meta.get("requirements", ()), *ours.meta.get("requirements", ())]
        if needs:
            nlp.meta["requirements"] = list(dict.fromkeys(needs))

    def _load(self, model: str | Path) -> Language:
        nlp = load_pipeline(model)
        settings = {k: v for k, v in self._overrides.items() if k.startswith("components.")}
        if (labeller := own_labeller(nlp, self._task.name)) and self._keep_case:
            settings[f"components.{labeller.name}.recase"] = 0.0
        if not (settings and labeller):
            return nlp
        with naming_bad_settings():
            return spacy.load(best_or_itself(model), config=settings)


def _give_memory_student(nlp: Language, labeller: Labeller) -> bool:
    """Put an untrained memory student beside the teacher, unless it has one. Then load it again."""
    old = labeller.network
    if isinstance(old.spec.oov, MemoryStudentSpec) or not old.spec.embed.word_width:
        return False
    get_shim(labeller.model).use(old.with_new_student(replace(old.spec, oov=MemoryStudentSpec())))
    student = {"@architectures": "spacy_taskoov.MemoryStudent.v1"}
    nlp.get_pipe_config(labeller.name)["model"]["oov"] = student
    return True
