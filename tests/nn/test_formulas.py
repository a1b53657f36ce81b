"""The OOV strategies against the formulas of Peng et al. (2019), written here in plain numpy.

Each formula is worked out word by word, for one sentence at a time.
"""

import numpy as np
import pytest
import torch

from spacy_taskoov.nn.oov import Context, ContextMean
from spacy_taskoov.nn.student import Gate, Student, WindowStudent
from spacy_taskoov.text.vocabulary import Vocabulary

WORD, SPELLING, OUTSIDE, WIDTH = 4, 3, 2, 5
NGRAM_LENGTH = 3
# A word with a star is OOV. They stand at the ends, side by side, and alone.
SENTENCES = [
    ["kilo*", "met", "mira*", "tuba*", "today"],
    ["we", "met", "kilo*"],
    ["ok*"],
    ["we", "left"],
]
TOKENS = [word for sentence in SENTENCES for word in sentence]
WORDS = sorted(set(TOKENS))
HIDDEN = np.flatnonzero([word.endswith("*") for word in TOKENS])

_rng = np.random.default_rng(0)
EMBEDDING = {word: _rng.normal(size=WORD) for word in WORDS}
FEATURES = {word: _rng.normal(size=SPELLING + OUTSIDE) for word in WORDS}  # The rest of e(w).
UNKNOWN = _rng.normal(size=WORD)


def up_to_k_grams(word):
    """Eq. 9, with the start and end characters that the vocabulary uses."""
    padded = "\x02" + word + "\x03"
    sizes = range(1, NGRAM_LENGTH + 1)
    return {padded[i : i + m] for m in sizes for i in range(len(padded) - m + 1)}


NGRAMS = sorted(set().union(*(up_to_k_grams(word.strip("*")) for word in WORDS)))


def build(name, **settings):
    """A module with random weights. Only this function and `run` call the package."""
    sizes = {"word_width": WORD, "input_width": WORD + SPELLING + OUTSIDE}
    if name == "Gate":
        module = Gate(width=WORD)
    elif name == "Student":
        module = Student(width=WIDTH, dropout=0.3, **settings, ngrams=len(NGRAMS), **sizes)
    elif name == "WindowStudent":
        module = WindowStudent(
            width=WIDTH, dropout=0.3, **settings, spelling_width=SPELLING, **sizes
        )
    else:
        module = ContextMean(word_width=WORD, transform=name == "ContextTransform")
    torch.manual_seed(0)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    weights = {key: value.double().numpy() for key, value in module.state_dict().items()}
    return module.eval(), weights


@torch.no_grad()
def run(strategy):
    """The vector and the gate that a strategy gives each OOV word of SENTENCES."""
    spellings = Vocabulary(ngrams=NGRAMS).spell([word.strip("*") for word in WORDS])
    spelling = tensor([FEATURES[word][:SPELLING] for word in WORDS])
    context = Context.around(
        HIDDEN,
        tensor([EMBEDDING[word] for word in TOKENS]),
        spelling=spelling,
        forms=strategy.spell(spellings, spelling),
        index=np.array([WORDS.index(word) for word in TOKENS]),
        outside=tensor([FEATURES[word][SPELLING:] for word in TOKENS]),
        lengths=np.array([len(sentence) for sentence in SENTENCES]),
        unknown=tensor(UNKNOWN),
    )
    guess = strategy(context)
    return guess.vectors.numpy(), guess.gates.numpy()


def tensor(rows):
    return torch.tensor(np.array(rows), dtype=torch.float32)


def assert_close(found, wanted):
    np.testing.assert_allclose(found, np.array(wanted), atol=1e-4)


def oov_places(sentence):
    return [i for i, word in enumerate(sentence) if word.endswith("*")]


def inputs(sentence, guessed):
    """e(X), in which an OOV word's embedding is its guess so far, or zero."""
    vectors = [EMBEDDING[word] for word in sentence]
    for i in oov_places(sentence):
        vectors[i] = guessed.get(i, np.zeros(WORD))
    return [np.concatenate([v, FEATURES[word]]) for v, word in zip(vectors, sentence, strict=True)]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gate(form, context, weights, name="gate.weigh"):
    """Eq. 14 and 15."""
    (w,), (b,) = weights[f"{name}.weight"], weights[f"{name}.bias"]
    alpha = sigmoid(w @ np.concatenate([form, context]) + b)
    return alpha * form + (1 - alpha) * context, alpha


def lstm(sequence, weights, side):
    """The last state of an LSTM, which is zero for an empty sequence."""
    w, b = (np.split(weights[f"reader.project.{key}"], 2)[side] for key in ("weight", "bias"))
    state = cell = np.zeros(WIDTH)
    for x in sequence:
        i, f, o, candidate = np.split(w @ x + state @ weights["reader.recurrent"][side] + b, 4)
        cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(candidate)
        state = sigmoid(o) * np.tanh(cell)
    return state


def mean_of_known(sentence):
    """Eq. 5, divided by the number of known words."""
    known = [EMBEDDING[word] for word in sentence if not word.endswith("*")]
    return np.mean(known, axis=0) if known else np.zeros(WORD)


def test_the_gate_is_equations_14_and_15():
    module, weights = build("Gate")
    forms, contexts = np.random.default_rng(1).normal(size=(2, 6, WORD))
    with torch.no_grad():
        guess = module(tensor(forms), tensor(contexts))
    wanted = [gate(*pair, weights, "weigh") for pair in zip(forms, contexts, strict=True)]
    assert_close(guess.vectors, [vector for vector, _ in wanted])
    assert_close(guess.gates, [alpha for _, alpha in wanted])


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_the_student_is_equations_9_to_15(rounds):
    module, weights = build("Student", rounds=rounds)
    wanted = []
    for sentence in SENTENCES:
        guesses = {}
        for _ in range(rounds):
            x = inputs(sentence, {i: vector for i, (vector, _) in guesses.items()})
            for i in oov_places(sentence):
                grams = up_to_k_grams(sentence[i].strip("*"))
                form = np.mean([weights["ngrams.table"][NGRAMS.index(g)] for g in grams], axis=0)
                before, after = lstm(x[:i], weights, 0), lstm(x[:i:-1], weights, 1)
                context = weights["to_context.weight"] @ np.concatenate([before, after])
                guesses[i] = gate(form, context + weights["to_context.bias"], weights)
        wanted += guesses.values()
    vectors, gates = run(module)
    assert_close(vectors, [vector for vector, _ in wanted])
    assert_close(gates, [alpha for _, alpha in wanted])


@pytest.mark.parametrize("window", [1, 2])
def test_the_window_student_adds_a_gated_correction_to_the_unknown_vector(window):
    module, weights = build("WindowStudent", window=window)

    def two_layers(part, x):
        hidden = np.tanh(weights[f"read_{part}.weight"] @ x + weights[f"read_{part}.bias"])
        return weights[f"to_{part}.weight"] @ hidden

    wanted = []
    for sentence in SENTENCES:
        margin = [np.zeros(WORD + SPELLING + OUTSIDE)] * window
        x = margin + inputs(sentence, {}) + margin
        for i in oov_places(sentence):
            around = x[i : i + window] + x[i + window + 1 : i + 2 * window + 1]
            form = two_layers("form", FEATURES[sentence[i]][:SPELLING])
            wanted.append(gate(form, two_layers("context", np.concatenate(around)), weights))
    vectors, gates = run(module)
    assert_close(vectors, [UNKNOWN + vector for vector, _ in wanted])
    assert_close(gates, [alpha for _, alpha in wanted])


def test_the_context_mean_is_equation_5():
    vectors, gates = run(build("ContextMean")[0])
    assert_close(vectors, [mean_of_known(s) for s in SENTENCES for _ in oov_places(s)])
    assert not gates.any()


def test_the_context_transform_is_equation_2_of_that_mean():
    module, weights = build("ContextTransform")
    matrix = weights["transform.weight"]
    wanted = [matrix @ mean_of_known(s) for s in SENTENCES for _ in oov_places(s)]
    assert_close(run(module)[0], wanted)
