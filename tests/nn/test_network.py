"""Networks with random weights: the student's isolation, and the fast path against the plain."""

from collections import Counter

import numpy as np
import pytest
import samples
import torch

from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.nn import predictor, specs, word_cache
from spacy_taskoov.nn.adapting import with_memory
from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.calibration import Calibration
from spacy_taskoov.nn.materials import Materials
from spacy_taskoov.nn.memory_student import MemoryState
from spacy_taskoov.nn.network import Decoding, Network
from spacy_taskoov.nn.network_format import dump_network, load_network
from spacy_taskoov.nn.predictor import Predictor
from spacy_taskoov.pipeline.first_network import extend
from spacy_taskoov.text.schemes import FREE, BiluoScheme
from spacy_taskoov.text.vocabulary import Vocabulary

STRATEGIES, ENCODERS = (list(specs.SLOTS[slot].values()) for slot in ("oov", "encoder"))


def random_network(oov, encoder=specs.BiLstmSpec, vector_width=0):
    torch.manual_seed(0)
    spec = specs.NetworkSpec(oov=oov(), encoder=encoder(width=16))
    counts = Counter((row.word, 0) for sentence in samples.sentences(60) for row in sentence)
    vocabulary = extend(Vocabulary(), counts, spec.embed)
    network = Network(spec, Materials(vocabulary, BiluoScheme(["PER", "LOC"]), vector_width))
    for name, parameter in network.named_parameters():
        torch.nn.init.normal_(parameter, std=0.5 if "output" in name or "crf" in name else 0.1)
    if oov is specs.MemoryStudentSpec:
        text = [[row.word for row in sentence] for sentence in samples.sentences(30, seed=1)]
        return with_memory(network, MemoryState.of(TextMemory.fitted_to(text).read(text)))
    return network


def make_batch(sentences, vector_width=0):
    words, index = np.unique([row.word for s in sentences for row in s], return_inverse=True)
    vectors = torch.randn(len(index), vector_width) if vector_width else None
    lengths = np.array([len(sentence) for sentence in sentences])
    return Batch(words.tolist(), index, lengths, np.full(len(index), FREE), vectors)


def plain_emissions(network, batch, replace_below):
    """With no word cache, as in training."""
    spellings = network.vocabulary.spell(batch.words)
    hidden = np.flatnonzero(spellings.counts[batch.index] < replace_below)
    return network(batch, network.word_rows(spellings), batch.index, hidden).emissions


def plain_spans(network, batch, replace_below):
    path = network.teacher.decoder.best_path(
        plain_emissions(network, batch, replace_below), batch.lengths
    )
    return network.scheme.spans(path)


@pytest.mark.parametrize("oov", [s for s in STRATEGIES if s is not specs.MemoryStudentSpec])
def test_a_hidden_words_embedding_cannot_affect_the_student(oov):
    network, batch = random_network(oov), make_batch(samples.sentences(20))
    before = plain_emissions(network, batch, 5)
    spellings = network.vocabulary.spell(batch.words)
    with torch.no_grad():
        network.teacher.words[spellings.ids[(spellings.counts > 0) & (spellings.counts < 5)]] += 3
    assert torch.equal(plain_emissions(network, batch, 5), before)
    assert not torch.allclose(plain_emissions(network, batch, 0), before, atol=1e-3)
    torch.testing.assert_close(Predictor(network).emissions(batch, 5)[0], before, atol=1e-3, rtol=0)


@pytest.mark.parametrize("vector_width", [0, 6])
@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("oov", STRATEGIES)
def test_the_cached_path_gives_the_plain_paths_labels(oov, encoder, vector_width, monkeypatch):
    monkeypatch.setattr(word_cache, "CAPACITY", 70)
    network = random_network(oov, encoder, vector_width)
    fast = Predictor(network)
    for seed, count, below in ((0, 10, 0), (0, 15, 5), (1, 15, 1), (2, 60, 2)):
        batch = make_batch(samples.sentences(count, seed), vector_width)
        emissions = fast.emissions(batch, below)[0], plain_emissions(network, batch, below)
        torch.testing.assert_close(*emissions, atol=1e-3, rtol=0)
        found = fast(batch, Decoding(student_ready=True, replace_below=below))
        np.testing.assert_array_equal(found.spans[:3], plain_spans(network, batch, below)[:3])
        assert len(fast.cache) <= 70


def test_windows_over_a_long_sequence_give_the_labels_of_the_whole(monkeypatch):
    monkeypatch.setattr(predictor, "BUDGET", 200)
    network = random_network(specs.WindowStudentSpec)
    network.teacher.decoder.output.bias.data[[1, 3]] += (
        1.5  # Longer entities, for edges to fall in.
    )
    network.teacher.decoder.output.bias.data[[2, 6]] -= 1.5  # But none that outlasts a window.
    batch = make_batch([[row for sentence in samples.sentences(300, 1) for row in sentence]])
    found = Predictor(network)(batch, Decoding(student_ready=True, replace_below=1)).spans
    np.testing.assert_array_equal(found[:3], plain_spans(network, batch, 1)[:3])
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
    known = random_network(specs.ContextMeanSpec)
    spec = specs.NetworkSpec(embed=specs.EmbedSpec(word_scale=scale))
    network = Network(spec, known.materials)
    assert network.teacher.words.std().item() == pytest.approx(scale, rel=0.1)
    assert load_network(dump_network(network), specs.NetworkSpec()).spec.embed.word_scale == scale
