"""The `taskoov_morphologizer` component."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.attrs import MORPH, POS
from spacy.language import Language
from spacy.parts_of_speech import IDS as UD_TAGS
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model

from spacy_taskoov.errors import TaskoovError, check_flag
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.predictor import Prediction
from spacy_taskoov.pipeline.extensions import set_extension
from spacy_taskoov.pipeline.gold import Gold, read_gold
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.settings import LabellerSettings, default_config
from spacy_taskoov.scoring import score_morphology
from spacy_taskoov.text.morphology import (
    NO_FEATURES,
    MorphScheme,
    join_label,
    normal_label,
    split_label,
)
from spacy_taskoov.text.schemes import FREE, Scheme


@Language.factory(
    "taskoov_morphologizer",
    assigns=["token.morph", "token.pos", "token._.is_rare", "token._.morph_score"],
    default_config={
        "overwrite": True,
        "scorer": {"@scorers": "spacy_taskoov.MorphScorer.v1"},
        **default_config(),
    },
    default_score_weights={
        "morph_stage": 0.0,
        "morph_acc": 0.0,
        "morph_oov_acc": 0.0,
        "morph_unseen_acc": None,
        "morph_per_feat": None,
        "pos_acc": 0.0,
        "morph_progress": 1.0,
    },
)
def make_morphologizer(
    nlp: Language,
    name: str,
    model: Model,
    overwrite: bool,
    scorer: Callable | None,
    replace_below: int | None,
    patience: int,
    teacher_steps: int | None,
    rate_scale: float,
    average: float,
    weight_decay: float,
    join_sentences: float,
    recase: float,
    mention_weight: float | None,
    least_gain: float = LabellerSettings.least_gain,
) -> "MorphLabeller":
    settings = LabellerSettings.from_arguments(locals())
    return MorphLabeller(nlp.vocab, model, name, settings, overwrite=overwrite, scorer=scorer)


class MorphLabeller(Labeller):
    """Sets `token.morph` and `token.pos_`, which it learns as one label.

    Either may be missing in gold. Without `overwrite`, one that is set guides the other.
    """

    prefix = "morph"
    task = "morph"
    attributes = (POS, MORPH)
    _no_labels = "the training data has no features in `token.morph`. Check the reference Docs."

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        settings: LabellerSettings,
        *,
        overwrite: bool,
        scorer: Callable | None = score_morphology,
    ) -> None:
        super().__init__(vocab, model, name, settings, scorer)
        check_flag("overwrite", overwrite)
        self.cfg.update(overwrite=overwrite)
        self._values = np.zeros((0, 2), np.uint64)  # [labels, attributes]

    def add_label(self, label: str) -> int:
        """A label such as "POS=NOUN|Number=Sing", with its pairs in any order."""
        self._check_label(label)
        return super().add_label(normal_label(label))

    def _check_label(self, label: object) -> None:
        super()._check_label(label)
        try:
            pos, _ = split_label(normal_label(str(label)))
        except ValueError as error:
            raise TaskoovError(f"{self.name}: in the label {label!r}, {error}.") from None
        if pos not in UD_TAGS:
            raise TaskoovError(f"{self.name}: {pos!r} in {label!r} is not a Universal POS tag.")

    def _intern_labels(self) -> None:
        halves = map(split_label, self.labels)
        values = [(UD_TAGS[pos], self.vocab.morphology.add(features)) for pos, features in halves]
        self._values = np.array(values, np.uint64).reshape(-1, 2)

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        gold = read_gold(examples, self.attributes, _align, folds=self.folds)
        for features in gold.labels:
            self.vocab.morphology.add(features)
        pairs, _ = self._distinct(gold.values[gold.tokens.kept])
        if not self.labels and set(gold.labels) <= {NO_FEATURES}:
            return gold._replace(labels=[])
        labels = {join_label(*pair) for pair in pairs if all(pair)}
        # Half a label adds a label only if no other one holds that half.
        if halves := [pair for pair in pairs if any(pair) and not all(pair)]:
            known = {half for label in (*self.labels, *labels) for half in split_label(label)}
            new = [(pos, features) for pos, features in halves if (pos or features) not in known]
            labels |= {join_label(pos, features or NO_FEATURES) for pos, features in new}
            labels |= {features for pos, features in halves if features in self.labels}
        return gold._replace(labels=sorted(labels))

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        return self._tags(gold.values[gold.tokens.kept], scheme)

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        breaks = np.zeros(len(tokens), bool)
        if self.cfg["overwrite"] or not tokens.values.any():
            return np.full(len(tokens.kept), FREE), breaks
        return self._tags(tokens.values[tokens.kept], scheme), breaks

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        if len(self._values) < len(self.labels):
            self._intern_labels()
        kept, scores, values = tokens.kept, prediction.scores, np.empty_like(tokens.values)
        values[:] = np.array([UD_TAGS["SPACE"], self.vocab.morphology.add(NO_FEATURES)], np.uint64)
        values[kept] = self._values[prediction.spans.labels]
        if not self.cfg["overwrite"]:
            values = np.where(tokens.values != 0, tokens.values, values)
            ours = tokens.values[kept, 1] == 0
            kept, scores = kept[ours], scores[ours]
        # With no POS in the training data, another component's stays.
        values[:, 0] = np.where(values[:, 0] == 0, tokens.values[:, 0], values[:, 0])
        tokens.write(self.attributes, values)
        set_extension(tokens, "morph_score", scores.tolist(), kept)

    def _tags(self, values: np.ndarray, scheme: Scheme) -> np.ndarray:
        assert isinstance(scheme, MorphScheme)
        pairs, index = self._distinct(values)
        return np.array([scheme.tag_of(*pair) for pair in pairs], np.int64)[index]

    def _distinct(self, values: np.ndarray) -> tuple[list[tuple[str, str]], list[int]]:
        """The distinct pairs of POS and features, "" where unknown, and each token's pair."""
        places: dict[tuple[int, int], int] = {}
        index = [places.setdefault((pos, key), len(places)) for pos, key in values.tolist()]
        strings, morphology = self.vocab.strings, self.vocab.morphology
        return [(strings[pos], morphology.get(key)) for pos, key in places], index


def _align(example: Example) -> np.ndarray:
    columns = [[value or 0 for value in example.get_aligned(name)] for name in ("POS", "MORPH")]
    return np.array(columns, np.uint64).T
