"""A network's emissions from the compiled kernels. nn/network.py is the reference.

The encoder starts with a linear map of each token's features, and nearly all of those depend on
the word alone. So each word gets one cached row, and a token costs only the LSTM's recurrence.
"""

from functools import partial

import numpy as np

from spacy_taskoov import kernels
from spacy_taskoov.kernels.matrices import PANEL, Linear, aligned_empty, padded, prediction_panels
from spacy_taskoov.memory.word_means import MEMORY, WordMeans, describe_mentions
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.decoding import CrfPaths, TransitionLayout
from spacy_taskoov.runtime.features import WORD_FEATURES
from spacy_taskoov.runtime.name_lists import FLAG_SCALE, NAMES, NameLists, word_tables
from spacy_taskoov.runtime.predictor import Predictor
from spacy_taskoov.runtime.weights import FROM_CONFIG, Weights
from spacy_taskoov.runtime.word_cache import Tables, WordCache
from spacy_taskoov.text.label_counts import FIRST_TAG
from spacy_taskoov.text.relatives import RELATIVES

_READY_WORDS = 8192  # The commonest training words, whose rows are computed at loading.
_KNOWN_ARRAYS = (
    *(f"teacher.word_features.{name}." for name in WORD_FEATURES),
    *("teacher.words", "teacher.token_features.names.", "teacher.encoder.", "teacher.decoder."),
    *("oov.read.", "oov.to_shift."),
)


def needs_torch(weights: Weights) -> str | None:
    """What this network has that only torch can run, if anything."""
    blocks = weights.spec["blocks"]
    if weights.spec.get("features") or FROM_CONFIG in blocks.values():
        return "a part from another package"
    if weights.materials.vector_width:
        return "an embedder or a pooled memory"
    if blocks["encoder"][0] != "BiLSTM.v1":
        return f"the encoder {blocks['encoder'][0]}"
    if blocks["oov"] and blocks["oov"][0] != "MemoryStudent.v1":
        return f"the student {blocks['oov'][0]}"
    other = [name for name in weights.arrays if not name.startswith(_KNOWN_ARRAYS)]
    return f"the weights {min(other)}" if other else None


def compiled_predictor(weights: Weights, *, is_loaded: bool = False) -> Predictor:
    """A loaded network gets ready now, so that its first call is fast, also in forked workers."""
    if is_loaded:
        _check_arrays(weights)
    network, scheme = _Network(weights), weights.scheme
    transitions = TransitionLayout(scheme).transitions(
        weights.arrays["teacher.decoder.crf.weights"]
    )
    predictor = Predictor(weights.materials, network, CrfPaths(scheme, transitions))
    if is_loaded:
        words = weights.vocabulary.commonest(_READY_WORDS) or ["a"]
        network.cache(weights.decoding.replace_below).look_up(words)
        one = np.ones(1, np.int64)
        predictor(Batch(words[:1], one - 1, one, scheme.free(1)), weights.decoding)
    return predictor


def _check_arrays(weights: Weights) -> None:
    """Refuse now what only some later word would run into. The first call checks the other shapes,
    and the kernels check each index again before they use it.
    """
    vocabulary, features = weights.vocabulary, "teacher.word_features"
    _, tags, _ = vocabulary.label_counts.by_row
    if tags.max(initial=0) >= FIRST_TAG + weights.scheme.size:
        raise ValueError("the label counts do not fit the labels")
    rows = {
        "teacher.words": 1 + len(vocabulary.lexicon),
        f"{features}.shapes.table": 1 + len(vocabulary.shapes),
        f"{features}.chars.table": 1 + len(vocabulary.chars),
        f"{features}.ngrams.table": 1 + len(vocabulary.ngrams),
        f"{features}.labels.by_tag": (1 + RELATIVES) * weights.scheme.size,
    }
    for name, array in weights.arrays.items():
        has_rows = name not in rows or len(array) == rows[name]
        if not has_rows or array.dtype != np.float32 or not np.isfinite(array).all():
            raise ValueError(f"{name} has the wrong shape, type or values")


class _WordRows:
    """Computes a word's share of the LSTM's gates, from all that depends on the word alone."""

    def __init__(self, weights: Weights) -> None:
        encoder, self._vocabulary = weights.part("teacher.encoder"), weights.vocabulary
        self._words = weights.arrays["teacher.words"]
        self._min_count = weights.spec["blocks"]["embed"][1]["min_count"]
        self._features = [
            build(arrays, weights.materials)
            for name, build in WORD_FEATURES.items()
            if (arrays := weights.part(f"teacher.word_features.{name}"))
        ]
        width = encoder["recurrent"].shape[1]
        project = _whole_gates(encoder["project.weight"].T, width)
        self._project = Linear(project, _whole_gates(encoder["project.bias"], width))
        self.names = self.memory = None
        if names := weights.part("teacher.token_features.names"):  # The last of the inputs.
            self.names = weights.materials.state(NAMES, NameLists)
            self._read_flags = Linear(names["table"] * FLAG_SCALE)
            self._project_names = Linear(project[-self._read_flags.width :])
        if MEMORY in weights.states and (student := weights.part("oov")):
            self.memory = WordMeans.stored(weights.states[MEMORY].arrays)
            self._read_mentions = Linear(student["read.weight"].T, student["read.bias"])
            self._to_shift = Linear(_whole_gates(student["to_shift.weight"].T, width))
            # Only rare words get this far, so the student's shapes are tried now, on no words.
            self._add_shifts(
                self.make_tables(0)[0], np.zeros(0, np.int64), *self.memory.find([])[1:]
            )

    def make_tables(self, size: int) -> Tables:
        """Each word's gates and training count, and what any name lists keep of it."""
        for_names = word_tables(size) if self.names else ()
        return aligned_empty((size, self._project.width)), np.empty(size, np.int64), *for_names

    def fill(self, below: int, words: list[str], rows: np.ndarray, *tables: np.ndarray) -> None:
        """The student shifts the rows of words that training held fewer than `below` times."""
        table, all_counts, *for_names = tables
        spellings = self._vocabulary.spell(words)
        all_counts[rows] = counts = spellings.counts
        vectors = self._words.take(spellings.ids * (counts >= self._min_count), axis=0)
        inputs = [vectors, *(feature(spellings) for feature in self._features)]
        if self.names:
            self.names.describe_words(words, rows, *for_names)
            inputs.append(self._read_flags(self.names.unpacked(for_names[0][rows])))
        self._project.write_to(table, rows, np.concatenate(inputs, axis=1))
        if self.memory and len(rare := (counts < below).nonzero()[0]):
            read, mentions, means = self.memory.find([spellings.keys[i] for i in rare.tolist()])
            if len(read):
                self._add_shifts(table, rows[rare[read]], mentions, means)

    def _add_shifts(
        self, table: np.ndarray, rows: np.ndarray, mentions: np.ndarray, means: np.ndarray
    ) -> None:
        hidden = np.tanh(self._read_mentions(describe_mentions(mentions, means)))
        self._to_shift.add_to(table, rows, hidden)

    def add_name_flags(self, rows: np.ndarray, flags: np.ndarray) -> None:
        self._project_names.add_to(rows, np.arange(len(rows)), self._read_flags(flags))


class _Network:
    def __init__(self, weights: Weights) -> None:
        recurrent, self._tags = weights.arrays["teacher.encoder.recurrent"], weights.scheme.width
        width, (output, bias) = recurrent.shape[1], _output_layer(weights)
        self._layers = (
            prediction_panels(padded(_whole_gates(recurrent, width), axis=1)),
            prediction_panels(padded(output.reshape(2, width, self._tags), axis=1)),
            padded(bias),
        )
        self._rows = _WordRows(weights)
        self._caches: dict[int, WordCache] = {}

    def __call__(self, batch: Batch, replace_below: int) -> tuple[np.ndarray, np.ndarray]:
        """[tokens, tags] emissions, and how often training held each token's word."""
        (table, counts, *for_names), slots = self.cache(replace_below).look_up(batch.words)
        index = slots[batch.index]
        counts, own_rows = counts[index], table[:0]
        if self._rows.names:  # A token in a name of several words gets a row of its own.
            tokens, flags = self._rows.names.further_flags(batch, index, *for_names)
            if len(tokens):
                own_rows, index[tokens] = table[index[tokens]], ~np.arange(len(tokens))
                self._rows.add_name_flags(own_rows, flags)
        emissions = np.empty((len(index), len(self._layers[-1])), np.float32)
        kernels.native.lstm_emissions(
            index, batch.lengths, table, own_rows, *self._layers, emissions
        )
        return emissions[:, : self._tags], counts

    def cache(self, replace_below: int) -> WordCache:
        below = replace_below if self._rows.memory else 0
        if below not in self._caches:
            cache = WordCache(self._rows.make_tables, partial(self._rows.fill, below))
            if self._caches:  # Only the words with counts between the two thresholds differ.
                earlier = min(self._caches.copy())
                cache.take_over(self._caches[earlier], lambda t: (t[1] < below) == (t[1] < earlier))
            self._caches[below] = cache
        return self._caches[below]


def _whole_gates(array: np.ndarray, width: int) -> np.ndarray:
    """Pad each gate on the last axis to a multiple of PANEL. The added units stay at zero."""
    if not width % PANEL:
        return array
    *outer, gates = array.shape
    return padded(array.reshape(*outer, gates // width, width)).reshape(*outer, -1)


def _output_layer(weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """The [states, tags] weights and the bias of nn/decoders.py, as one linear map."""
    arrays = weights.part("teacher.decoder")
    output, bias = arrays["output.weight"].T, arrays["output.bias"]
    if "shared.weight" in arrays:
        by_part = Linear(weights.scheme.parts())
        output = output + by_part(np.ascontiguousarray(arrays["shared.weight"].T))
        bias = bias + by_part(arrays["shared.bias"][None])[0]
    if "outer_weight" in arrays:
        output = np.hstack([output, arrays["outer_weight"].reshape(-1, len(output)).T])
        bias = np.append(bias, arrays["outer_bias"])
    return output, bias
