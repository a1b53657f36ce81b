"""Networks with random weights: the student's isolation, long sequences and calibration."""

import numpy as np
import pytest
import samples
import torch
from network_samples import make_batch, random_network

from spacy_taskoov.nn import specs
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.network_format import build_network, dump_network
from spacy_taskoov.runtime import predictor
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.weights import read_weights

STRATEGIES = list(specs.SLOTS["oov"].values())


@pytest.mark.parametrize("oov", [s for s in STRATEGIES if s is not specs.MemoryStudentSpec])
def test_a_hidden_words_embedding_cannot_affect_the_student(oov):
    network, batch = random_network(oov=oov()), make_batch(samples.sentences(20))
    before = network.emissions(batch, 5)[0]
    spellings = network.vocabulary.spell(batch.words)
    with torch.no_grad():
        network.teacher.words[spellings.ids[(spellings.counts > 0) & (spellings.counts < 5)]] += 3
    assert np.array_equal(network.emissions(batch, 5)[0], before)
    assert not np.allclose(network.emissions(batch, 0)[0], before, atol=1e-3)


def test_windows_over_a_long_sequence_give_the_labels_of_the_whole(monkeypatch):
    monkeypatch.setattr(predictor, "BUDGET", 200)
    network = random_network()
    bias = network.teacher.decoder.output.bias.data
    bias[[1, 3]] += 1.5  # Longer entities, for edges to fall in.
    bias[[2, 6]] -= 1.5  # But none that outlasts a window.
    batch = make_batch([[row for sentence in samples.sentences(300, 1) for row in sentence]])
    exported = network.export()
    found = exported(batch, Decoding(student_ready=True, replace_below=1)).spans
    whole = exported.decoder.best_path(exported.emissions(batch, 1)[0], batch.lengths)
    np.testing.assert_array_equal(found[:3], network.scheme.spans(whole)[:3])
    assert (found.stops - found.starts).max() > 1


@pytest.mark.parametrize("limit", [1, 2, None])
def test_max_hidden_limits_the_words_hidden_in_a_sentence(limit):
    torch.manual_seed(0)
    counts, lengths = np.array([1, 9, 2, 3, 9, 9, 4, 9]), np.array([4, 2, 2])
    spec = specs.StudentSpec(max_hidden=limit, hide_below=5, hide_share=0.0)
    draws = [spec.choose(counts, lengths) for _ in range(30)]
    for hidden in draws:
        assert np.histogram(hidden, [0, 4, 6, 8])[0].tolist() == [limit or 3, 0, 1]
    assert set(np.concatenate(draws)) == {0, 2, 3, 6}


def test_calibration_recovers_the_true_rates_for_rare_and_common_words():
    rng = np.random.default_rng(0)
    raw, rare = rng.uniform(0.02, 0.98, 20_000), rng.random(20_000) < 0.5
    true = np.where(rare, raw / (raw + 3 * (1 - raw)), raw)
    calibration = Calibration.fit(raw, rare, rng.random(20_000) < true)
    assert np.abs(calibration(raw, rare) - true).max() < 0.02
    nothing = Calibration.fit(raw[:0], rare[:0], rare[:0])
    assert nothing(raw, rare)[~rare] == pytest.approx(raw[~rare])
    sure = rare & (raw > 0.5)
    assert (nothing(raw, rare)[sure] < raw[sure]).all()


@pytest.mark.parametrize("scale", [0.1, 1.0])
def test_word_vectors_start_at_the_given_scale(scale):
    known = random_network(oov=None)
    spec = specs.NetworkSpec(embed=specs.EmbedSpec(word_scale=scale))
    network = Network(spec, known.materials)
    assert network.teacher.words.std().item() == pytest.approx(scale, rel=0.1)
    loaded = build_network(read_weights(dump_network(network)), specs.NetworkSpec())
    assert loaded.spec.embed.word_scale == scale
