/* Matrix products. Weights are [columns / PANEL, depth, PANEL], so that they are read in order.
 *
 * For prediction, each panel goes on with a rounded copy of itself: pairs of 16-bit integers in
 * the place of floats, and then each column's unit. An instruction set that ROUNDS uses that copy,
 * and inputs from `rounded_row`, which have the same form. kernels/matrices.py has the scales. */

#ifndef ROUNDS
#define ROUNDS 0
#define add_pair_products times_add
#define as_floats(sums) (sums)
#define rounded_row(row, depth, room) ((void)(room), (row))
#endif

INLINE Int with_rounded_copy(Int depth) { return depth + (depth + 1) / 2 + 1; }

#define TILE_ROWS 6

/* For each row r: outs[r] = starts[r] + inputs[r] @ weights. */
typedef struct {
    float *const *outs;
    const float *const *starts, *const *inputs;
    const float *weights;
    Int depth;
    int predicts; /* If so, the inputs come from `rounded_row` and the weights have their copy. */
    const float *const *soon; /* Rows as wide as `outs` to fetch from memory meanwhile, or NULL. */
} Product;

/* The sums of one tile stay in registers. The `int` arguments are constants at each call. */
INLINE void multiply_tile(const Product *product, Int row, Int column, int rows, int vectors, int rounds) {
    Vector sums[TILE_ROWS][TILE_VECTORS];
    const float *weights[TILE_VECTORS], *inputs[TILE_ROWS];
    const float *const *soon = product->soon ? product->soon : product->starts;
    Int depth = product->depth, height = product->predicts ? with_rounded_copy(depth) : depth;
    Int first = rounds ? depth : 0, steps = rounds ? (depth + 1) / 2 : depth;
    UNROLLED for (int v = 0; v < vectors; v++) {
        Int at = column + v * LANES;
        weights[v] = product->weights + (at / PANEL * height + first) * PANEL + at % PANEL;
        UNROLLED for (int r = 0; r < rows; r++) {
            sums[r][v] = splat(0);
            if (v * LANES % PANEL == 0) PREFETCH(soon[row + r] + at);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) inputs[r] = product->inputs[row + r];
    for (Int i = 0; i < steps; i++) {
        Vector loaded[TILE_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) loaded[v] = load(weights[v] + i * PANEL);
        UNROLLED for (int r = 0; r < rows; r++) {
            Vector input = splat(inputs[r][i]);
            UNROLLED for (int v = 0; v < vectors; v++)
                sums[r][v] = rounds ? add_pair_products(input, loaded[v], sums[r][v])
                                    : times_add(input, loaded[v], sums[r][v]);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) {
        const float *start = product->starts[row + r] + column;
        float *out = product->outs[row + r] + column;
        UNROLLED for (int v = 0; v < vectors; v++) {
            Vector sum = sums[r][v], unit = splat(rounds ? inputs[r][steps] : 1);
            if (rounds) sum = times(as_floats(sum), load(weights[v] + steps * PANEL));
            store(out + v * LANES, times_add(sum, unit, load(start + v * LANES)));
        }
    }
}

INLINE void multiply_columns(const Product *product, Int rows, Int column, int vectors, int rounds) {
    Int row = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
        multiply_tile(product, row, column, TILE_ROWS, vectors, rounds);
    switch (rows - row) {
        case 1: multiply_tile(product, row, column, 1, vectors, rounds); break;
        case 2: multiply_tile(product, row, column, 2, vectors, rounds); break;
        case 3: multiply_tile(product, row, column, 3, vectors, rounds); break;
        case 4: multiply_tile(product, row, column, 4, vectors, rounds); break;
        case 5: multiply_tile(product, row, column, 5, vectors, rounds); break;
    }
}

static void multiply_rows(Product product, Int rows, Int columns) {
    Int column = 0;
    for (; column + TILE_VECTORS * LANES <= columns; column += TILE_VECTORS * LANES)
        if (ROUNDS && product.predicts) multiply_columns(&product, rows, column, TILE_VECTORS, 1);
        else multiply_columns(&product, rows, column, TILE_VECTORS, 0);
#if TILE_VECTORS * LANES > PANEL /* None of these instruction sets rounds. */
    for (; column + 2 * LANES <= columns; column += 2 * LANES)
        multiply_columns(&product, rows, column, 2, 0);
    if (column < columns) multiply_columns(&product, rows, column, 1, 0);
#endif
}

/* out[rows[i]] = bias + inputs[i] @ weights. With an empty bias, it adds to what is there. */
static const char *multiply(Call *call) {
    enum { BLOCK = 4 * TILE_ROWS };
    const float *inputs = call->arrays[0], *bias = call->arrays[2];
    float *out = call->arrays[3];
    const Int *rows = call->arrays[4];
    Int count = SIZE('n'), depth = SIZE('d'), width = SIZE('w');
    REQUIRE(width == SIZE('p') * PANEL && (SIZE('b') == 0 || SIZE('b') == width));
    float *room = scratch(call, least(BLOCK, count) * (depth + LANES), sizeof(float));
    REQUIRE(room && SIZE('h') == with_rounded_copy(depth) && all_below(rows, count, SIZE('r')));
    for (Int first = 0; first < count; first += BLOCK) {
        float *outs[BLOCK];
        const float *starts[BLOCK], *given[BLOCK];
        Int size = least(BLOCK, count - first);
        for (Int i = 0; i < size; i++) {
            outs[i] = out + rows[first + i] * width;
            starts[i] = SIZE('b') ? bias : outs[i];
            given[i] = rounded_row(inputs + (first + i) * depth, depth, room + i * (depth + LANES));
        }
        Product product = {outs, starts, given, call->arrays[1], depth, 1, (const float **)outs};
        multiply_rows(product, size, width);
    }
    return NULL;
}
