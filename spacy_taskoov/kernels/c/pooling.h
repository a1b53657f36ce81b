/* The inner loop of the pooled memory. kernels/pooling.py describes the arguments. */

enum { MEAN, MIN, MAX };
enum { CONTINUE = -2, FRESH = -1 };

static const char *add_and_pool(Call *call) {
    const Int *rows = call->arrays[1], *origins = call->arrays[2], *base_stamps = call->arrays[11];
    double mode = call->numbers[3], fading = call->numbers[4];
    double *weights = call->arrays[6], *base_weights = call->arrays[10];
    Int *stamps = call->arrays[7], width = SIZE('w');
    REQUIRE(all_below(rows, SIZE('n'), SIZE('r')) && fabs(call->numbers[8]) < 1e18);
    for (Int i = 0; i < SIZE('n'); i++) {
        Int row = rows[i], origin = origins[i];
        REQUIRE(origin >= CONTINUE && origin < SIZE('b'));
        const float *given = (float *)call->arrays[0] + i * width, *old = given;
        float *stored = (float *)call->arrays[5] + row * width;
        float *out = (float *)call->arrays[13] + i * width;
        double now = call->numbers[8] + i + 1, weight = 0, age = 0;
        if (origin == CONTINUE) {
            old = stored, weight = weights[row], age = now - stamps[row];
        } else if (origin != FRESH) {
            old = (float *)call->arrays[9] + origin * width, weight = base_weights[origin];
            age = now + call->numbers[12] - base_stamps[origin];
        }
        double kept = exp(-fading * age);
        weights[row] = weight * kept + 1, stamps[row] = (Int)now;
        float share = (float)(mode == MEAN ? 1 / weights[row] : 1 - kept);
        for (Int j = 0; j < width; j++) out[j] = old[j] + share * (given[j] - old[j]);
        if (mode == MIN)
            for (Int j = 0; j < width; j++) out[j] = given[j] < out[j] ? given[j] : out[j];
        if (mode == MAX)
            for (Int j = 0; j < width; j++) out[j] = given[j] > out[j] ? given[j] : out[j];
        memcpy(stored, out, width * sizeof(float));
    }
    return NULL;
}
