/* Forward-backward and Viterbi. kernels/crf.py describes the transitions.
 *
 * The first seven arguments are the emissions, the lengths and the transitions. Sums run on
 * rescaled probabilities, so that there is one `exp` a tag and none a pair of tags. */

#define BLOCK_OF_DOUBLES 8

typedef struct {
    Int size, height, width, stride, arc_count; /* A row of `table` has `stride` places. */
    const Int *leave, *enter, *sources, *targets;
    const double *table, *arc_weights;
} Moves;

INLINE Int rounded_up(Int count, Int step) { return (count + step - 1) / step * step; }

static const char *check_transitions(Call *call) {
    const Int *leave = call->arrays[3], *enter = call->arrays[4];
    Int size = SIZE('k'), height = SIZE('h'), width = SIZE('w');
    REQUIRE(size > 0 && SIZE('j') == size + 1 && all_below(call->arrays[6], 2 * SIZE('a'), size));
    REQUIRE(all_below(leave, size, height + 1) && is_below(leave[size], height));
    REQUIRE(all_below(enter, size, width + 1) && is_below(enter[size], width));
    REQUIRE(longest_of(call->arrays[1], SIZE('s'), SIZE('t')) >= 0);
    return NULL;
}

static const char *viterbi(Call *call) {
    const char *fault = check_transitions(call);
    if (fault) return fault;
    const Int *lengths = call->arrays[1], *leave = call->arrays[3], *enter = call->arrays[4];
    const float *emissions = call->arrays[0], *given = call->arrays[2], *arc_scores = call->arrays[5];
    Int size = SIZE('k'), height = SIZE('h'), width = SIZE('w'), arcs = SIZE('a');
    const Int *sources = call->arrays[6], *targets = sources + arcs;
    Int *path = call->arrays[7], stride = rounded_up(width + 1, PANEL);
    /* The table gets a row and a column of -inf, for the tags that it does not apply to. */
    float *table = scratch(call, (height + 1) * stride, sizeof(float));
    float *best = scratch(call, longest_of(lengths, SIZE('s'), SIZE('t')) * size, sizeof(float));
    float *rows = scratch(call, height + 1, sizeof(float));
    float *columns = scratch(call, stride, sizeof(float));
    REQUIRE(table && best && rows && columns);
    for (Int i = 0; i < (height + 1) * stride; i++) table[i] = -INFINITY;
    for (Int row = 0; row < height; row++)
        memcpy(table + row * stride, given + row * width, width * sizeof(float));
    for (Int s = 0; s < SIZE('s'); emissions += lengths[s] * size, path += lengths[s++]) {
        memcpy(columns, table + leave[size] * stride, stride * sizeof(float));
        for (Int t = 0; t < lengths[s]; t++) {
            float *now = best + t * size;
            for (Int j = 0; j < size; j++) now[j] = columns[enter[j]];
            for (Int arc = 0; t && arc < arcs; arc++) {
                float score = now[sources[arc] - size] + arc_scores[arc], *top = now + targets[arc];
                *top = score > *top ? score : *top;
            }
            for (Int row = 0; row <= height; row++) rows[row] = -INFINITY;
            for (Int j = 0; j < size; j++) {
                float score = now[j] += emissions[t * size + j], *top = rows + leave[j];
                *top = score > *top ? score : *top;
            }
            for (Int column = 0; column < stride; column += LANES) {
                Vector top = splat(-INFINITY);
                for (Int row = 0; row < height; row++)
                    top = larger(add(splat(rows[row]), load(table + row * stride + column)), top);
                store(columns + column, top);
            }
        }
        for (Int t = lengths[s] - 1, following = size; t >= 0; following = path[t--]) {
            const float *now = best + t * size, *into = table + enter[following];
            float top = -INFINITY;
            Int choice = 0;
            for (Int i = 0; enter[following] < width && i < size; i++) {
                float score = now[i] + into[leave[i] * stride];
                if (score > top) top = score, choice = i;
            }
            for (Int arc = 0; enter[following] == width && arc < arcs; arc++) {
                float score = now[sources[arc]] + arc_scores[arc];
                if (targets[arc] == following && score > top) top = score, choice = sources[arc];
            }
            path[t] = choice;
        }
    }
    return NULL;
}

/* exp(x) for x up to 700, as exp(x / 4096) ** 4096. Compilers run this one in vector lanes. */
INLINE double simple_exp(double x) {
    double y = x / 4096, result = 1 / 720.0;
    result = (((((result * y + 1 / 120.0) * y + 1 / 24.0) * y + 1 / 6.0) * y + 0.5) * y + 1) * y + 1;
    UNROLLED for (int i = 0; i < 12; i++) result *= result;
    return result;
}

static void exponentiate(double *values, Int count) {
    for (Int i = 0; i < count; i++) {
        double x = values[i], is_above = x > -700;
        values[i] = is_above * simple_exp(x > -700 ? x : 0);
    }
}

/* The sums over the paths from one edge of a sequence. */
typedef struct {
    Moves moves;
    double *reach;  /* [tokens, tags]: up to each tag, without that tag's own weight. */
    double *scales; /* [tokens]: what makes reach * weights sum to 1. */
    double *rows;   /* [tokens, height + 1]: those shares, summed by row of the table. */
    double *columns, *shares;
} Sweep;

static int prepare_sweep(Call *call, Sweep *sweep, int backwards, Int longest) {
    const float *given = call->arrays[2], *arc_scores = call->arrays[5];
    const Int *arcs = call->arrays[6];
    Int size = SIZE('k'), count = SIZE('a');
    Int height = SIZE(backwards ? 'w' : 'h'), width = SIZE(backwards ? 'h' : 'w');
    Int stride = rounded_up(width + 1, BLOCK_OF_DOUBLES);
    double *table = scratch(call, height * stride + count, sizeof(double));
    sweep->reach = scratch(call, longest * size, sizeof(double));
    sweep->scales = scratch(call, longest, sizeof(double));
    sweep->rows = scratch(call, longest * (height + 1), sizeof(double));
    sweep->columns = scratch(call, stride, sizeof(double));
    sweep->shares = scratch(call, size, sizeof(double));
    if (call->is_out_of_memory) return 0;
    for (Int row = 0; row < height; row++)
        for (Int column = 0; column < stride; column++) {
            Int at = backwards ? column * height + row : row * width + column;
            table[row * stride + column] = column < width ? given[at] : -INFINITY;
        }
    for (Int arc = 0; arc < count; arc++) table[height * stride + arc] = arc_scores[arc];
    exponentiate(table, height * stride + count);
    sweep->moves = (Moves){
        size, height, width, stride, count, call->arrays[3 + backwards], call->arrays[4 - backwards],
        arcs + backwards * count, arcs + !backwards * count, table, table + height * stride,
    };
    return 1;
}

/* Give the log of the total, from the sequence's [tokens, tags] exp(emissions). */
static double run_sweep(const Sweep *sweep, const double *all_weights, Int length, int backwards) {
    const Moves moves = sweep->moves;
    double *columns = sweep->columns, *shares = sweep->shares, log_total = 0, product = 1;
    memcpy(columns, moves.table + moves.leave[moves.size] * moves.stride, moves.stride * sizeof(double));
    memset(sweep->rows, 0, length * (moves.height + 1) * sizeof(double));
    for (Int step = 0; step < length; step++) {
        Int t = backwards ? length - 1 - step : step;
        const double *weights = all_weights + t * moves.size;
        double *sums = sweep->reach + t * moves.size, *rows = sweep->rows + t * (moves.height + 1);
        for (Int j = 0; j < moves.size; j++) sums[j] = columns[moves.enter[j]];
        for (Int arc = 0; step && arc < moves.arc_count; arc++)
            sums[moves.targets[arc]] += shares[moves.sources[arc]] * moves.arc_weights[arc];
        double total = 0;
        for (Int j = 0; j < moves.size; j++) total += shares[j] = sums[j] * weights[j];
        double scale = sweep->scales[t] = 1 / total;
        product *= total;
        if (!(product > 1e-30 && product < 1e30)) log_total += log(product), product = 1;
        for (Int j = 0; j < moves.size; j++) rows[moves.leave[j]] += shares[j] *= scale;
        for (Int column = 0; column < moves.stride; column += BLOCK_OF_DOUBLES) {
            double block[BLOCK_OF_DOUBLES] = {0};
            for (Int row = 0; row < moves.height; row++) {
                const double *weights_from = moves.table + row * moves.stride + column;
                for (int i = 0; i < BLOCK_OF_DOUBLES; i++) block[i] += rows[row] * weights_from[i];
            }
            memcpy(columns + column, block, sizeof block);
        }
    }
    return log_total + log(product * columns[moves.enter[moves.size]]);
}

typedef struct {
    Sweep forward, backward;
    double *weights; /* [tokens, tags]: exp(emissions), divided by each token's largest. */
    double *norms;   /* [tokens]: 1 / sum(forward reach * weights * backward reach). */
} Lattice;

static const char *prepare_lattice(Call *call, Lattice *lattice) {
    const char *fault = check_transitions(call);
    if (fault) return fault;
    Int longest = longest_of(call->arrays[1], SIZE('s'), SIZE('t'));
    lattice->weights = scratch(call, longest * SIZE('k'), sizeof(double));
    lattice->norms = scratch(call, longest, sizeof(double));
    REQUIRE(prepare_sweep(call, &lattice->forward, 0, longest));
    REQUIRE(prepare_sweep(call, &lattice->backward, 1, longest));
    return NULL;
}

/* Sum one sequence's paths both ways, and give its log partition. */
static double fill_lattice(const Lattice *lattice, const float *emissions, Int length) {
    const Sweep *forward = &lattice->forward, *backward = &lattice->backward;
    Int size = forward->moves.size;
    double peaks = 0, total = 0;
    if (!length) return 0;
    for (Int t = 0; t < length; t++, emissions += size) {
        float peak = emissions[0];
        for (Int j = 1; j < size; j++) peak = emissions[j] > peak ? emissions[j] : peak;
        for (Int j = 0; j < size; j++) lattice->weights[t * size + j] = emissions[j] - peak;
        peaks += peak;
    }
    exponentiate(lattice->weights, length * size);
    double log_total = run_sweep(forward, lattice->weights, length, 0);
    run_sweep(backward, lattice->weights, length, 1);
    for (Int j = 0; j < size; j++) total += forward->reach[j] * lattice->weights[j] * backward->reach[j];
    lattice->norms[0] = 1 / total;
    for (Int t = 1; t < length; t++)
        lattice->norms[t] = lattice->norms[t - 1] * (backward->scales[t] / forward->scales[t - 1]);
    return peaks + log_total;
}

/* Further arguments: room for the marginals, and zeros for how often each cell of the table and
 * each arc is expected to be used. It gives the summed log partition. */
static const char *expectations(Call *call) {
    Lattice lattice;
    const char *fault = prepare_lattice(call, &lattice);
    if (fault) return fault;
    const Moves moves = lattice.forward.moves;
    const float *emissions = call->arrays[0];
    const Int *lengths = call->arrays[1];
    const double *alpha = lattice.forward.reach, *beta = lattice.backward.reach, *weights = lattice.weights;
    float *marginals = call->arrays[7];
    double *cell_uses = call->arrays[8], *arc_uses = call->arrays[9];
    Int size = moves.size, height = moves.height, width = moves.width;
    double *pairs = scratch(call, height * width, sizeof(double));
    REQUIRE(pairs);
    for (Int s = 0; s < SIZE('s'); emissions += lengths[s] * size, marginals += lengths[s++] * size) {
        call->result += fill_lattice(&lattice, emissions, lengths[s]);
        for (Int t = 0; t < lengths[s]; t++) {
            Int now = t * size, before = now - size;
            double norm = lattice.norms[t];
            for (Int j = now; j < now + size; j++)
                marginals[j] = (float)(alpha[j] * weights[j] * beta[j] * norm);
            if (!t) continue;
            const double *leaving = lattice.forward.rows + (t - 1) * (height + 1);
            const double *entering = lattice.backward.rows + t * (width + 1);
            for (Int row = 0; row < height; row++) {
                if (leaving[row] == 0) continue;
                double share = leaving[row] * (norm / lattice.backward.scales[t]);
                for (Int column = 0; column < width; column++)
                    pairs[row * width + column] += share * entering[column];
            }
            for (Int arc = 0; arc < moves.arc_count; arc++) {
                Int i = before + moves.sources[arc], j = now + moves.targets[arc];
                double share = alpha[i] * weights[i] * lattice.forward.scales[t - 1];
                arc_uses[arc] += share * moves.arc_weights[arc] * weights[j] * beta[j] * norm;
            }
        }
        for (Int j = 0; lengths[s] && j < size; j++) { /* The moves from and to the edge. */
            Int row = moves.leave[j], column = moves.enter[j], last = (lengths[s] - 1) * size;
            if (column < width) cell_uses[moves.leave[size] * width + column] += marginals[j];
            if (row < height) cell_uses[row * width + moves.enter[size]] += marginals[last + j];
        }
    }
    for (Int row = 0; row < height; row++)
        for (Int at = row * width, column = 0; column < width; at++, column++)
            cell_uses[at] += pairs[at] * moves.table[row * moves.stride + column];
    return NULL;
}
