/* A BiLSTM's recurrence over sequences that lie end to end, so that no sequence is padded.
 *
 * A token has 4 * width gates for each side, or direction: the input, forget and output gates and
 * the candidate. The width is a multiple of PANEL. Sequences of like length go in step. */

#define IN_STEP (2 * TILE_ROWS)

typedef struct { Int start, length; } Sequence;

static int longer_first(const void *first, const void *second) {
    const Sequence *a = first, *b = second;
    return a->length != b->length ? (a->length < b->length ? 1 : -1) : a->start < b->start ? -1 : 1;
}

/* From argument 1, the lengths. Empty sequences follow the last, to fill its group. */
static Sequence *sorted_sequences(Call *call) {
    const Int *lengths = call->arrays[1];
    if (longest_of(lengths, SIZE('s'), SIZE('t')) < 0) return NULL;
    Sequence *sequences = scratch(call, SIZE('s') + IN_STEP, sizeof(Sequence));
    if (!sequences) return NULL;
    for (Int i = 0, start = 0; i < SIZE('s'); start += lengths[i++])
        sequences[i] = (Sequence){start, lengths[i]};
    qsort(sequences, (size_t)SIZE('s'), sizeof(Sequence), longer_first);
    return sequences;
}

/* Fill in this step's token of each sequence that has one, and say how many there are. */
INLINE int tokens_at(Int *tokens, const Sequence *group, int side, Int step) {
    int count = 0;
    for (; count < IN_STEP && step < group[count].length; count++)
        tokens[count] = group[count].start + (side ? group[count].length - 1 - step : step);
    return count;
}

/* Lambert's continued fraction, cut at degree 7, which is within 1e-4 of tanh. */
INLINE Vector squash(Vector x) {
    x = larger(splat(-4.97f), smaller(splat(4.97f), x));
    Vector square = times(x, x);
    Vector top = times_add(square, add(square, splat(378)), splat(17325));
    Vector bottom = times_add(square, times_add(square, splat(28), splat(3150)), splat(62370));
    top = times_add(square, top, splat(135135));
    return divide(times(x, top), times_add(square, bottom, splat(135135)));
}

INLINE Vector sigmoid(Vector x) {
    return times_add(splat(0.5f), squash(times(splat(0.5f), x)), splat(0.5f));
}

/* One token's step. The gates are replaced by their activations. */
INLINE void advance(float *gates, const float *before, float *cell, float *state, Int width) {
    for (Int j = 0; j < 3 * width; j += LANES) store(gates + j, sigmoid(load(gates + j)));
    for (Int j = 3 * width; j < 4 * width; j += LANES) store(gates + j, squash(load(gates + j)));
    for (Int j = 0; j < width; j += LANES) {
        Vector added = times(load(gates + j), load(gates + 3 * width + j));
        Vector sum = times_add(load(gates + width + j), load(before + j), added);
        store(cell + j, sum);
        store(state + j, times(load(gates + 2 * width + j), squash(sum)));
    }
}

/* For training. Arguments: the inputs' share of the gates, which become their activations; the
 * lengths; the recurrent weights; and room for the states and the cells. */
static const char *lstm_forward(Call *call) {
    float *gates = call->arrays[0], *states = call->arrays[3], *cells = call->arrays[4];
    const float *weights = call->arrays[2];
    Int width = SIZE('w');
    REQUIRE(width % PANEL == 0 && SIZE('g') == 4 * width && SIZE('g') == SIZE('p') * PANEL);
    Sequence *sequences = sorted_sequences(call);
    float *zeros = scratch(call, width, sizeof(float));
    REQUIRE(sequences && zeros);
    for (int side = 0; side < 2; side++)
        for (Sequence *group = sequences; group < sequences + SIZE('s'); group += IN_STEP)
            for (Int step = 0; step < group->length; step++) {
                Int tokens[IN_STEP], back = (side ? 2 : -2) * width;
                int count = tokens_at(tokens, group, side, step);
                float *own[IN_STEP];
                const float *earlier[IN_STEP];
                for (int i = 0; i < count; i++) {
                    own[i] = gates + (2 * tokens[i] + side) * 4 * width;
                    earlier[i] = step ? states + (2 * tokens[i] + side) * width + back : zeros;
                }
                const float *matrix = weights + side * 4 * width * width;
                Product product = {own, (const float **)own, earlier, matrix, step ? width : 0};
                multiply_rows(product, count, 4 * width);
                for (int i = 0; i < count; i++) {
                    Int at = (2 * tokens[i] + side) * width;
                    advance(own[i], step ? cells + at + back : zeros, cells + at, states + at, width);
                }
            }
    return NULL;
}

/* The gradient of one token's gates. `d_cell` goes from this token's cell to the one before. */
INLINE void step_back(const float *gates, const float *before, const float *cell,
                      const float *d_state, float *d_cell, float *d_gates, Int width) {
    Vector one = splat(1);
    for (Int j = 0; j < width; j += LANES) {
        Vector entry = load(gates + j), forget = load(gates + width + j);
        Vector output = load(gates + 2 * width + j), candidate = load(gates + 3 * width + j);
        Vector squashed = squash(load(cell + j)), d_output = times(load(d_state + j), output);
        Vector d_sum = times_add(d_output, subtract(one, times(squashed, squashed)), load(d_cell + j));
        Vector d_entry = times(d_sum, entry), d_before = times(d_sum, forget);
        store(d_gates + j, times(d_entry, times(candidate, subtract(one, entry))));
        store(d_gates + width + j, times(d_before, times(load(before + j), subtract(one, forget))));
        store(d_gates + 2 * width + j, times(d_output, times(squashed, subtract(one, output))));
        store(d_gates + 3 * width + j, times(d_entry, subtract(one, times(candidate, candidate))));
        store(d_cell + j, d_before);
    }
}

/* Arguments: `lstm_forward`'s activations, the lengths, the transposed weights, the cells, the
 * states' gradient, which is overwritten, and room for the gates' gradient. */
static const char *lstm_backward(Call *call) {
    const float *gates = call->arrays[0], *weights = call->arrays[2], *cells = call->arrays[3];
    float *d_states = call->arrays[4], *d_gates = call->arrays[5];
    Int width = SIZE('w');
    REQUIRE(width == SIZE('p') * PANEL && SIZE('g') == 4 * width);
    Sequence *sequences = sorted_sequences(call);
    float *zeros = scratch(call, width, sizeof(float));
    float *d_cells = scratch(call, IN_STEP * width, sizeof(float));
    REQUIRE(sequences && zeros && d_cells);
    for (int side = 0; side < 2; side++)
        for (Sequence *group = sequences; group < sequences + SIZE('s'); group += IN_STEP) {
            memset(d_cells, 0, IN_STEP * width * sizeof(float));
            for (Int step = group->length - 1; step >= 0; step--) {
                Int tokens[IN_STEP], back = (side ? 2 : -2) * width;
                int count = tokens_at(tokens, group, side, step);
                float *d_earlier[IN_STEP];
                const float *d_own[IN_STEP];
                for (int i = 0; i < count; i++) {
                    Int at = (2 * tokens[i] + side) * width;
                    step_back(gates + 4 * at, step ? cells + at + back : zeros, cells + at,
                              d_states + at, d_cells + i * width, d_gates + 4 * at, width);
                    d_own[i] = d_gates + 4 * at;
                    d_earlier[i] = step ? d_states + at + back : NULL;
                }
                const float *matrix = weights + side * 4 * width * width;
                Product product = {d_earlier, (const float **)d_earlier, d_own, matrix, 4 * width};
                if (step) multiply_rows(product, count, width);
            }
        }
    return NULL;
}

INLINE const float *gate_row(const float *table, const float *extra, Int row, int side, Int width) {
    return (row < 0 ? extra : table) + (2 * (row < 0 ? ~row : row) + side) * 4 * width;
}

/* For prediction: from the rows of words straight to emissions, with no states kept.
 *
 * Token t's gates start from table[index[t]], or from extra[~index[t]] if that is negative.
 * Arguments: index, lengths, table, extra, recurrent weights, output weights, bias, emissions. */
static const char *lstm_emissions(Call *call) {
    const Int *index = call->arrays[0];
    const float *table = call->arrays[2], *extra = call->arrays[3], *recurrent = call->arrays[4];
    const float *output = call->arrays[5], *bias = call->arrays[6];
    float *emissions = call->arrays[7];
    Int width = SIZE('h') / 8, height = with_rounded_copy(width), tags = SIZE('e');
    REQUIRE(width % PANEL == 0 && SIZE('h') == 8 * width && SIZE('p') * PANEL == 4 * width);
    REQUIRE(width > 0 && SIZE('d') == height && tags == SIZE('q') * PANEL);
    for (Int t = 0; t < SIZE('t'); t++) REQUIRE(index[t] >= -SIZE('x') && index[t] < SIZE('r'));
    Sequence *sequences = sorted_sequences(call);
    float *room = scratch(call, IN_STEP * 6 * width, sizeof(float));
    REQUIRE(sequences && room);
    float *gates[IN_STEP], *states = room + IN_STEP * 4 * width, *cells = states + IN_STEP * width;
    const float *inputs[IN_STEP] = {NULL};
    for (int i = 0; i < IN_STEP; i++) gates[i] = room + i * 4 * width;
    for (int side = 0; side < 2; side++)
        for (Sequence *group = sequences; group < sequences + SIZE('s'); group += IN_STEP) {
            memset(cells, 0, IN_STEP * width * sizeof(float));
            for (Int step = 0; step < group->length; step++) {
                Int tokens[IN_STEP];
                int count = tokens_at(tokens, group, side, step);
                const float *rows[IN_STEP], *next_rows[IN_STEP], *so_far[IN_STEP];
                float *scores[IN_STEP];
                for (int i = 0; i < count; i++) {
                    Int next = step + 1 < group[i].length ? tokens[i] + 1 - 2 * side : tokens[i];
                    rows[i] = gate_row(table, extra, index[tokens[i]], side, width);
                    next_rows[i] = gate_row(table, extra, index[next], side, width);
                    scores[i] = emissions + tokens[i] * tags;
                    so_far[i] = side ? scores[i] : bias;
                }
                const float *matrix = recurrent + side * 4 * width * height;
                Product product = {gates, rows, inputs, matrix, step ? width : 0, step > 0, next_rows};
                multiply_rows(product, count, 4 * width);
                for (int i = 0; i < count; i++)
                    advance(gates[i], cells + i * width, cells + i * width, states + i * width, width);
                for (int i = 0; i < count; i++)
                    inputs[i] = rounded_row(states + i * width, width, states + i * width);
                matrix = output + side * tags * height;
                multiply_rows((Product){scores, so_far, inputs, matrix, width, 1}, count, tags);
            }
        }
    return NULL;
}
