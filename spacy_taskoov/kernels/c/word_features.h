/* Word features. Where items lie end to end, `offsets` gives each word's first one. */

#define TAPS 5 /* The characters that the widest filter sees. */
#define GAP 1  /* The character that stands beyond a word's ends. */

INLINE Int stop_of(const Int *offsets, Int word, Int words, Int total) {
    return word + 1 < words ? offsets[word + 1] : total;
}

INLINE Int character_at(const Int *characters, Int at, Int start, Int stop) {
    return at >= start && at < stop ? characters[at] : GAP;
}

/* The character CNN as sums of rows of `taps`: what a character adds to each filter from each
 * place in a window. Arguments: offsets, characters, taps, room for each filter's greatest
 * response, and room, or none, for the place in the word that gave it. */
static const char *pool_characters(Call *call) {
    const Int *offsets = call->arrays[0], *characters = call->arrays[1];
    const float *taps = call->arrays[2];
    Int words = SIZE('n'), alphabet = SIZE('a'), filters = SIZE('f');
    REQUIRE(filters % PANEL == 0 && alphabet > GAP && (SIZE('p') == 0 || SIZE('p') == words));
    REQUIRE(ascend_within(offsets, words, SIZE('c')) && all_below(characters, SIZE('c'), alphabet));
    for (Int word = 0; word < words; word++) {
        float *pooled = (float *)call->arrays[3] + word * filters;
        float *places = SIZE('p') ? (float *)call->arrays[4] + word * filters : NULL;
        Int start = offsets[word], stop = stop_of(offsets, word, words, SIZE('c'));
        for (Int j = 0; j < filters; j += LANES) store(pooled + j, splat(-INFINITY));
        for (Int at = start; at < stop; at++) {
            const float *rows[TAPS];
            UNROLLED for (int tap = 0; tap < TAPS; tap++) {
                Int character = character_at(characters, at + tap - TAPS / 2, start, stop);
                rows[tap] = taps + (tap * alphabet + character) * filters;
            }
            for (Int j = 0; j < filters; j += LANES) {
                Vector response = load(rows[0] + j), best = load(pooled + j);
                UNROLLED for (int tap = 1; tap < TAPS; tap++)
                    response = add(response, load(rows[tap] + j));
                Vector place = splat((float)(at - start));
                if (places) store(places + j, if_greater(response, best, place, load(places + j)));
                store(pooled + j, larger(response, best));
            }
        }
    }
    return NULL;
}

/* Arguments: offsets, characters, zeros for the taps' gradient, the places that
 * `pool_characters` chose, and the gradient of what it pooled. */
static const char *tap_gradients(Call *call) {
    const Int *offsets = call->arrays[0], *characters = call->arrays[1];
    float *d_taps = call->arrays[2];
    const float *places = call->arrays[3], *d_pooled = call->arrays[4];
    Int words = SIZE('n'), alphabet = SIZE('a'), filters = SIZE('f');
    REQUIRE(alphabet > GAP && ascend_within(offsets, words, SIZE('c')));
    REQUIRE(all_below(characters, SIZE('c'), alphabet));
    for (Int word = 0; word < words; word++) {
        Int start = offsets[word], stop = stop_of(offsets, word, words, SIZE('c'));
        for (Int j = 0; j < filters; j++, places++, d_pooled++) {
            REQUIRE(*places >= 0 && *places <= stop - start);
            for (int tap = 0; tap < TAPS; tap++) {
                Int at = start + (Int)*places + tap - TAPS / 2;
                Int character = character_at(characters, at, start, stop);
                d_taps[(tap * alphabet + character) * filters + j] += *d_pooled;
            }
        }
    }
    return NULL;
}

/* Rows that wait to be scaled and added to `out`, so that their sums can stay in registers. */
typedef struct {
    const float *rows[64];
    float scales[64], *out;
    Int count, width;
} RowSum;

static void add_waiting_rows(RowSum *sum) {
    enum { VECTORS = 4 };
    Int j = 0;
    for (; j + VECTORS * LANES <= sum->width; j += VECTORS * LANES) {
        Vector totals[VECTORS];
        UNROLLED for (int v = 0; v < VECTORS; v++) totals[v] = load(sum->out + j + v * LANES);
        for (Int i = 0; i < sum->count; i++)
            UNROLLED for (int v = 0; v < VECTORS; v++)
                totals[v] = times_add(splat(sum->scales[i]), load(sum->rows[i] + j + v * LANES), totals[v]);
        UNROLLED for (int v = 0; v < VECTORS; v++) store(sum->out + j + v * LANES, totals[v]);
    }
    for (Int i = 0; j < sum->width && i < sum->count; i++)
        for (Int k = j; k < sum->width; k++) sum->out[k] += sum->scales[i] * sum->rows[i][k];
    sum->count = 0;
}

INLINE void add_row(RowSum *sum, const float *table, Int row, float scale) {
    if (sum->count == sizeof sum->scales / sizeof(float)) add_waiting_rows(sum);
    sum->rows[sum->count] = table + row * sum->width;
    sum->scales[sum->count++] = scale;
}

/* Add each word's rows of a table to zeros. Arguments: offsets, rows, table, zeros. */
static const char *sum_rows(Call *call) {
    const Int *offsets = call->arrays[0], *rows = call->arrays[1];
    Int words = SIZE('n'), total = SIZE('m');
    REQUIRE(ascend_within(offsets, words, total) && all_below(rows, total, SIZE('t')));
    RowSum sum = {.out = call->arrays[3], .width = SIZE('w')};
    for (Int word = 0; word < words; word++, sum.out += sum.width) {
        for (Int i = offsets[word]; i < stop_of(offsets, word, words, total); i++)
            add_row(&sum, call->arrays[2], rows[i], 1);
        add_waiting_rows(&sum);
    }
    return NULL;
}

/* As in text/label_counts.py. */
enum { FIRST_TAG = 3, RELATIVES = 4, COUNT_BANDS = 8, CASES = 2, CASE_BANDS = 6 };
enum { FIRST_MATCH = COUNT_BANDS + CASES * CASE_BANDS };

INLINE int band_of(double count, int bands) {
    int band = 0;
    while (band < bands - 1 && count >= 1 << band) band++;
    return band;
}

/* nn/features/label_counts.py for prediction, where nothing is left out of the counts.
 * Arguments: the words' rows, their relatives and matches, `LabelCounts.by_row`, the weights
 * `fixed` and `by_tag`, and the features to add to. */
static const char *add_count_features(Call *call) {
    const Int *own_rows = call->arrays[0], *relatives = call->arrays[1], *edges = call->arrays[3];
    const Int *columns = call->arrays[4], *counts = call->arrays[5];
    const float *matches = call->arrays[2], *fixed = call->arrays[6], *by_tag = call->arrays[7];
    Int tags = SIZE('t') / (1 + RELATIVES);
    RowSum sum = {.out = call->arrays[8], .width = SIZE('w')};
    REQUIRE(SIZE('f') == FIRST_MATCH + 3 * RELATIVES);
    for (Int word = 0; word < SIZE('n'); word++, sum.out += sum.width) {
        for (int slot = 0; slot <= RELATIVES; slot++) { /* Slot 0 is the word itself. */
            Int row = slot ? relatives[word * RELATIVES + slot - 1] : own_rows[word];
            if (slot && !row) continue;
            REQUIRE(SIZE('e') > 0 && is_below(row, SIZE('e') - 1));
            REQUIRE(ascend_within(edges + row, 2, SIZE('c')));
            double total = 0, by_case[FIRST_TAG] = {0};
            for (Int cell = edges[row]; cell < edges[row + 1]; cell++) {
                REQUIRE(is_below(columns[cell], FIRST_TAG + tags));
                if (columns[cell] < FIRST_TAG) by_case[columns[cell]] = (double)counts[cell];
                else total += counts[cell];
            }
            const float *match = slot ? matches + 3 * (word * RELATIVES + slot - 1) : NULL;
            for (Int cell = edges[row]; cell < edges[row + 1]; cell++) {
                if (columns[cell] < FIRST_TAG) continue;
                float share = 2 * sqrtf(counts[cell] / (float)(total + 0.5)) * (slot ? match[2] : 1);
                Int input = (columns[cell] - FIRST_TAG) * (1 + RELATIVES) + slot;
                add_row(&sum, by_tag, input, share);
            }
            for (int part = 0; slot && part < 3; part++) {
                Int input = FIRST_MATCH + 3 * (slot - 1) + part;
                add_row(&sum, fixed, input, match[part]);
            }
            if (slot) continue;
            add_row(&sum, fixed, band_of(total, COUNT_BANDS), 1);
            for (int kind = 0; kind < CASES; kind++) {
                Int input = COUNT_BANDS + kind * CASE_BANDS + band_of(by_case[kind], CASE_BANDS);
                add_row(&sum, fixed, input, 1);
            }
        }
        add_waiting_rows(&sum);
    }
    return NULL;
}
