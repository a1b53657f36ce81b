/* The probabilities of a path's tags, from which a label's score is made.
 *
 * Most sequences take a quick route: float32, and a full table of moves. One whose sums leave the
 * range where that is accurate takes crf.h's route, as do all if there are very many tags. */

#define MOST_QUICK_TAGS 272
#define LEAST_LOG_WEIGHT -30 /* Smaller numbers make the CPU slow. */
#define LEAST_QUICK_TOTAL 1e-7f

/* What one direction's sweep leaves for each token, as in `Sweep`, but only at the path's tag. */
typedef struct { double reach, scale; } Passed;

/* A row for each tag, and then the edge's. Column `size` leads to the edge. The next is all ones,
 * so that a product also gives the sum of its inputs. */
static float *full_moves(Call *call, const Moves *moves, Int stride) {
    float *full = scratch(call, (moves->size + 1) * stride, sizeof(float));
    for (Int from = 0; full && from <= moves->size; from++) {
        full[from * stride + moves->size + 1] = 1;
        for (Int to = 0; moves->leave[from] < moves->height && to <= moves->size; to++)
            full[from * stride + to] = (float)moves->table[moves->leave[from] * moves->stride + moves->enter[to]];
    }
    for (Int arc = 0; full && arc < moves->arc_count; arc++)
        full[moves->sources[arc] * stride + moves->targets[arc]] = (float)moves->arc_weights[arc];
    return full;
}

/* exp(emissions) over each token's largest, as exp(x / 32) ** 32. The spare places get 0. */
static void quick_weights(float *weights, const float *emissions, Int length, Int size, Int stride) {
    for (Int t = 0; t < length; t++, emissions += size) {
        float peak = emissions[0], *row = weights + t * stride;
        for (Int j = 1; j < size; j++) peak = emissions[j] > peak ? emissions[j] : peak;
        for (Int j = stride - 2 * PANEL; j < stride; j += LANES)
            if (j >= 0) store(row + j, splat(-INFINITY));
        for (Int j = 0; j < size; j++) row[j] = emissions[j] - peak;
    }
    for (float *at = weights; at < weights + length * stride; at += LANES) {
        Vector x = load(at), y = times(larger(splat(LEAST_LOG_WEIGHT), x), splat(1 / 32.0f));
        Vector sum = splat(1);
        UNROLLED for (int k = 8; k > 0; k--) sum = times_add(times(y, splat(1.0f / k)), sum, splat(1));
        UNROLLED for (int i = 0; i < 5; i++) sum = times(sum, sum);
        store(at, if_greater(splat(-1e30f), x, splat(0), sum));
    }
}

/* `sums` holds the paths up to this token's tags, over `scale`, and gets those of the next. */
INLINE float quick_step(float *sums, float *shares, float scale, const float *weights,
                        const float *moves, Int size, Int stride) {
    for (Int j = 0; j < stride; j += LANES)
        store(shares + j, times(times(load(sums + j), splat(scale)), load(weights + j)));
    for (Int j = 0; j < stride; j += LANES) {
        Vector even = splat(0), odd = splat(0);
        for (Int i = 0; i < size; i += 2) { /* If `size` is odd, the last share is 0. */
            even = times_add(splat(shares[i]), load(moves + i * stride + j), even);
            odd = times_add(splat(shares[i + 1]), load(moves + (i + 1) * stride + j), odd);
        }
        store(sums + j, add(even, odd));
    }
    return sums[size + 1];
}

/* Sweep both ways at once. Gives the first of `Lattice.norms`, or 0 if it cannot be trusted. */
static double quick_sweeps(Passed *const passed[2], float *const moves[2], const float *weights,
                           const Int *path, Int length, Int size, Int stride) {
    float sums[2][MOST_QUICK_TAGS + PANEL], shares[2][MOST_QUICK_TAGS + PANEL], scales[2] = {1, 1};
    for (int side = 0; side < 2; side++)
        memcpy(sums[side], moves[side] + size * stride, stride * sizeof(float));
    for (Int step = 0; step < length; step++)
        UNROLLED for (int side = 0; side < 2; side++) {
            Int t = side ? length - 1 - step : step;
            passed[side][t].reach = sums[side][path[t]] * scales[side];
            float total = quick_step(sums[side], shares[side], scales[side], weights + t * stride,
                                     moves[side], size, stride);
            if (!(total > LEAST_QUICK_TOTAL && total < 1e30f && passed[side][t].reach > 1e-20)) return 0;
            passed[side][t].scale = scales[side] = 1 / total;
        }
    int ends_well = sums[0][size] * scales[0] > LEAST_QUICK_TOTAL;
    return ends_well && sums[1][size] * scales[1] > LEAST_QUICK_TOTAL ? 1 / sums[1][size] : 0;
}

static double move_weight(const Moves *moves, Int from, Int to) {
    if (moves->leave[from] < moves->height && moves->enter[to] < moves->width)
        return moves->table[moves->leave[from] * moves->stride + moves->enter[to]];
    for (Int arc = 0; arc < moves->arc_count; arc++)
        if (moves->sources[arc] == from && moves->targets[arc] == to) return moves->arc_weights[arc];
    return 0;
}

/* After crf.h's arguments: a path, and room for its tags' probabilities, alone and given the last. */
static const char *path_probabilities(Call *call) {
    Lattice lattice;
    const char *fault = prepare_lattice(call, &lattice);
    if (fault) return fault;
    const float *emissions = call->arrays[0];
    const Int *lengths = call->arrays[1], *path = call->arrays[7];
    const Sweep *sweeps[2] = {&lattice.forward, &lattice.backward};
    double *result = call->arrays[8];
    Int size = SIZE('k'), stride = rounded_up(size + 2, PANEL);
    Int longest = longest_of(lengths, SIZE('s'), SIZE('t'));
    int may_be_quick = size <= MOST_QUICK_TAGS;
    float *weights = scratch(call, may_be_quick ? longest * stride : 0, sizeof(float)), *moves[2];
    Passed *passed[2];
    for (int side = 0; side < 2; side++) {
        passed[side] = scratch(call, longest, sizeof(Passed));
        moves[side] = may_be_quick ? full_moves(call, &sweeps[side]->moves, stride) : NULL;
    }
    REQUIRE(!call->is_out_of_memory && all_below(path, SIZE('t'), size));
    for (Int s = 0; s < SIZE('s'); emissions += lengths[s] * size, path += lengths[s++]) {
        double norm = 0;
        if (may_be_quick && lengths[s]) {
            quick_weights(weights, emissions, lengths[s], size, stride);
            norm = quick_sweeps(passed, moves, weights, path, lengths[s], size, stride);
        }
        int is_quick = norm != 0;
        if (!is_quick) {
            fill_lattice(&lattice, emissions, lengths[s]);
            norm = lattice.norms[0];
            for (int side = 0; side < 2; side++)
                for (Int t = 0; t < lengths[s]; t++)
                    passed[side][t] = (Passed){sweeps[side]->reach[t * size + path[t]], sweeps[side]->scales[t]};
        }
        const Passed *alpha = passed[0], *beta = passed[1];
        for (Int t = 0; t < lengths[s]; t++, result += 2) {
            double weight = is_quick ? weights[t * stride + path[t]] : lattice.weights[t * size + path[t]];
            if (t) norm *= beta[t].scale / alpha[t - 1].scale;
            result[0] = result[1] = alpha[t].reach * weight * beta[t].reach * norm;
            if (!t) continue;
            double move = move_weight(&lattice.forward.moves, path[t - 1], path[t]);
            result[1] = move * weight * beta[t].reach * beta[t].scale / beta[t - 1].reach;
        }
    }
    return NULL;
}
