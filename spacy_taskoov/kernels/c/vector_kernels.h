/* The kernels that are compiled once for each instruction set.
 *
 * The including file defines `Vector`, which holds LANES floats, and the operations on it.
 * Every sum runs in one order, whatever else is in the batch, so results never depend on that. */

#include "products.h"
#include "crf.h"
#include "scores.h"
#include "word_features.h"
#include "lstm.h"
#include "pooling.h"

const Kernel KERNELS[] = {
    {"multiply", "fnd fphV fb Frw qn", multiply},
    {"lstm_forward", "Ft2g qs f2pwV Ft2w Ft2w", lstm_forward},
    {"lstm_backward", "ft2g qs f2pgV ft2w Ft2w Ft2g", lstm_backward},
    {"lstm_emissions", "qt qs frh fxh f2pdV f2qdV fe Fte", lstm_emissions},
    {"pool_characters", "qn qc f5af Fnf Fpf", pool_characters},
    {"tap_gradients", "qn qc F5af fnf fnf", tap_gradients},
    {"sum_rows", "qn qm ftw Fnw", sum_rows},
    {"add_count_features", "qn qn4 fn43 qe qc qc ffw ftw Fnw", add_count_features},
    {"viterbi", "ftk qs fhw qj qj fa q2a Qt", viterbi},
    {"path_probabilities", "ftk qs fhw qj qj fa q2a qt Dt2", path_probabilities},
    {"expectations", "ftk qs fhw qj qj fa q2a Ftk Dhw Da", expectations},
    {"add_and_pool", "fnw qn qn x x Frw Dr Qr x fbw db qb x Fnw", add_and_pool},
    {NULL},
};
