"""nn/features/label_counts.py for prediction, where nothing is left out of the counts."""

import numpy as np

from spacy_taskoov.kernels.jit import kernel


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
    layout: tuple,
    fixed: np.ndarray,
    by_tag: np.ndarray,
) -> None:
    """Add to [words, width], for the [words, 1 + relatives] rows of each word and its relatives.

    `cells` is `LabelCounts.by_row`, and `layout` holds the constants of text/label_counts.py.
    """
    first_tag, relatives, count_bands, cases, case_bands = layout
    edges, columns, counts = cells
    for word in range(len(rows)):
        for slot in range(1 + relatives):
            start, stop, total = edges[rows[word, slot]], edges[rows[word, slot] + 1], 0
            for cell in range(start, stop):
                total += counts[cell] if columns[cell] >= first_tag else 0
            trust = matches[word, slot - 1, 2] if slot else 1.0
            for cell in range(start, stop):
                if columns[cell] >= first_tag:
                    row = (columns[cell] - first_tag) * (1 + relatives) + slot
                    share = 2 * np.sqrt(counts[cell] / (total + 0.5)) * trust
                    _add_row(out, word, by_tag, row, share)
            if slot:
                first = count_bands + cases * case_bands + 3 * (slot - 1)
                for part in range(3 if rows[word, slot] else 0):
                    _add_row(out, word, fixed, first + part, matches[word, slot - 1, part])
                continue
            _add_row(out, word, fixed, _band(total, count_bands), 1.0)
            for case in range(cases):
                count = 0
                for cell in range(start, min(start + first_tag, stop)):
                    count += counts[cell] if columns[cell] == case else 0
                row = count_bands + case * case_bands + _band(count, case_bands)
                _add_row(out, word, fixed, row, 1.0)
