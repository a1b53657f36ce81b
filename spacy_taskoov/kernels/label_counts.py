"""nn/features/label_counts.py for prediction, where nothing is left out of the counts."""

import numpy as np

from spacy_taskoov.kernels.jit import kernel
from spacy_taskoov.text.label_counts import CASE_BANDS, CASELESS, COUNT_BANDS, FIRST_TAG, RELATIVES


@kernel
def _add_row(out: np.ndarray, word: int, table: np.ndarray, row: int, share: float) -> None:
    scale = np.float32(share)
    for j in range(out.shape[1]):
        out[word, j] += scale * table[row, j]


@kernel
def _band(count: int, bands: int) -> int:
    band = 0
    while count >> band and band < bands - 1:
        band += 1
    return band


@kernel
def add_count_features(
    out: np.ndarray,
    rows: np.ndarray,
    matches: np.ndarray,
    cells: tuple,
    fixed: np.ndarray,
    by_tag: np.ndarray,
) -> None:
    """Add to [words, width], for the [words, 1 + RELATIVES] rows of each word and its relatives.

    `cells` is `LabelCounts.by_row`.
    """
    edges, columns, counts = cells
    for word in range(len(rows)):
        for slot in range(1 + RELATIVES):
            start, stop, total = edges[rows[word, slot]], edges[rows[word, slot] + 1], 0
            for cell in range(start, stop):
                total += counts[cell] if columns[cell] >= FIRST_TAG else 0
            trust = matches[word, slot - 1, 2] if slot else 1.0
            for cell in range(start, stop):
                if columns[cell] >= FIRST_TAG:
                    row = (columns[cell] - FIRST_TAG) * (1 + RELATIVES) + slot
                    share = 2 * np.sqrt(counts[cell] / (total + 0.5)) * trust
                    _add_row(out, word, by_tag, row, share)
            if slot:
                first = COUNT_BANDS + CASELESS * CASE_BANDS + 3 * (slot - 1)
                for part in range(3 if rows[word, slot] else 0):
                    _add_row(out, word, fixed, first + part, matches[word, slot - 1, part])
                continue
            _add_row(out, word, fixed, _band(total, COUNT_BANDS), 1.0)
            for case in range(CASELESS):
                count = 0
                for cell in range(start, min(start + FIRST_TAG, stop)):
                    count += counts[cell] if columns[cell] == case else 0
                row = COUNT_BANDS + case * CASE_BANDS + _band(count, CASE_BANDS)
                _add_row(out, word, fixed, row, 1.0)
