/* Matrix products. Weights are [columns / PANEL, depth, PANEL], so that they are read in order. */

#define TILE_ROWS 6

/* For each row r: outs[r] = starts[r] + inputs[r] @ weights. */
typedef struct {
    float *const *outs;
    const float *const *starts, *const *inputs;
    const float *weights;
    Int depth;
} Product;

/* The sums of one tile stay in registers. `rows` and `vectors` are constants at each call. */
INLINE void multiply_tile(const Product *product, Int row, Int column, int rows, int vectors) {
    Vector sums[TILE_ROWS][TILE_VECTORS];
    const float *weights[TILE_VECTORS], *inputs[TILE_ROWS];
    Int depth = product->depth;
    UNROLLED for (int v = 0; v < vectors; v++) {
        Int at = column + v * LANES;
        weights[v] = product->weights + at / PANEL * depth * PANEL + at % PANEL;
        UNROLLED for (int r = 0; r < rows; r++) {
            sums[r][v] = splat(0);
            PREFETCH(product->starts[row + r] + at);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) inputs[r] = product->inputs[row + r];
    for (Int i = 0; i < depth; i++) {
        Vector loaded[TILE_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) loaded[v] = load(weights[v] + i * PANEL);
        UNROLLED for (int r = 0; r < rows; r++) {
            Vector input = splat(inputs[r][i]);
            UNROLLED for (int v = 0; v < vectors; v++)
                sums[r][v] = times_add(input, loaded[v], sums[r][v]);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) {
        const float *start = product->starts[row + r] + column;
        float *out = product->outs[row + r] + column;
        UNROLLED for (int v = 0; v < vectors; v++)
            store(out + v * LANES, add(sums[r][v], load(start + v * LANES)));
    }
}

INLINE void multiply_columns(const Product *product, Int rows, Int column, int vectors) {
    Int row = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
        multiply_tile(product, row, column, TILE_ROWS, vectors);
    switch (rows - row) {
        case 1: multiply_tile(product, row, column, 1, vectors); break;
        case 2: multiply_tile(product, row, column, 2, vectors); break;
        case 3: multiply_tile(product, row, column, 3, vectors); break;
        case 4: multiply_tile(product, row, column, 4, vectors); break;
        case 5: multiply_tile(product, row, column, 5, vectors); break;
    }
}

static void multiply_rows(Product product, Int rows, Int columns) {
    Int column = 0;
    for (; column + TILE_VECTORS * LANES <= columns; column += TILE_VECTORS * LANES)
        multiply_columns(&product, rows, column, TILE_VECTORS);
#if TILE_VECTORS * LANES > PANEL
    for (; column + 2 * LANES <= columns; column += 2 * LANES)
        multiply_columns(&product, rows, column, 2);
    if (column < columns) multiply_columns(&product, rows, column, 1);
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
    REQUIRE(all_below(rows, count, SIZE('r')));
    for (Int first = 0; first < count; first += BLOCK) {
        float *outs[BLOCK];
        const float *starts[BLOCK], *given[BLOCK];
        Int size = least(BLOCK, count - first);
        for (Int i = 0; i < size; i++) {
            outs[i] = out + rows[first + i] * width;
            starts[i] = SIZE('b') ? bias : outs[i];
            given[i] = inputs + (first + i) * depth;
        }
        multiply_rows((Product){outs, starts, given, call->arrays[1], depth}, size, width);
    }
    return NULL;
}
