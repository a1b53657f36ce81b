import os
import random

import numpy as np
import torch

from spacy_taskoov.nn.dropout import Dropout
from spacy_taskoov.nn.features.label_counts import LabelCountFeature
from spacy_taskoov.text.relatives import Relatives
from spacy_taskoov.text.schemes import FREE
from spacy_taskoov.text.vocabulary import Vocabulary

USES = {("Porto", 1): 2, ("porto", 0): 1, ("portos", 0): 1, ("the", 0): 9, ("Vane", FREE): 1}


def vocabulary(uses, start=None):
    return (start or Vocabulary()).extended(uses, ngram_length=2, ngram_min_words=1)


def features(uses, word, own_tag=None, tags=3):
    module = LabelCountFeature(vocabulary=vocabulary(uses), tags=tags, width=4).eval()
    for weights in module.parameters():  # The same first rows, whatever the number of tags.
        weights.data = torch.arange(weights.numel()).view_as(weights).sin()
    return module(module.vocabulary.spell([word], None if own_tag is None else np.array([own_tag])))


def test_uses_are_counted_by_case_and_tag_and_add_up_when_training_goes_on():
    grown = vocabulary({("PORTO", 4999): 4}, vocabulary(USES))
    entries = grown.label_counts.entries(grown.spell(["porto", "unseen", "vane"]).ids)
    porto = [[0, 0, 1], [0, 1, 6], [0, 3, 1], [0, 4, 2], [0, 5002, 4]]
    assert np.column_stack(entries).tolist() == [*porto, [2, 1, 1]]


def test_a_training_token_looks_as_it_would_had_training_not_held_it():
    for word, tag in [("Porto", 1), ("Portonovo", 2), ("Vane", FREE)]:
        with_it = {**USES, (word, tag): USES.get((word, tag), 0) + 1}
        assert torch.equal(features(with_it, word, tag), features(USES, word))
        assert not torch.equal(features(with_it, word), features(USES, word))


def test_new_tags_leave_the_old_features_in_their_places():
    assert torch.equal(features(USES, "Porto"), features(USES, "Porto", tags=7))


def test_relatives_agree_with_comparing_every_pair():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("aé🙂", k=rng.randint(1, 7))) for _ in range(300)})
    rng.shuffle(words)
    known = words[:100]
    rows = np.array([known.index(word) + 1 if word in known else 0 for word in words])
    relatives, _ = Relatives(known).find(words, rows)
    for word, found in zip(words, relatives, strict=True):
        for step, (nearest, whole) in zip((1, -1), found.reshape(2, 2), strict=True):
            own, others = word[::step], [k[::step] if k != word else "" for k in known]
            shared = [0, *(len(os.path.commonprefix([own, other])) for other in others)]
            assert shared[nearest] == (max(shared) if max(shared) >= 3 else 0)
            starts = [other for other in others if len(other) >= 3 and own.startswith(other)]
            assert ["", *others][whole] == max(starts, key=len, default="")


def test_with_no_known_words_there_are_no_relatives():
    relatives, matches = Relatives([]).find(["word"], np.zeros(1, np.int64))
    assert not relatives.any() and not matches.any()


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(301, 333))
    assert abs((dropped == 0).float().mean() - 0.3) < 0.01
    assert abs(dropped.mean() - 1) < 0.01
    assert Dropout(0.3).eval()(torch.ones(9)).tolist() == [1] * 9
