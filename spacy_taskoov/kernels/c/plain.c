/* The vector kernels in plain C, for any CPU. */

#include "call.h"

#define KERNELS plain_kernels
#define LANES 4
#define TILE_VECTORS 2
typedef struct { float at[LANES]; } Vector;

#define BY_LANE(value) \
    { Vector result; for (int i = 0; i < LANES; i++) result.at[i] = (value); return result; }

INLINE Vector load(const float *from) BY_LANE(from[i])
INLINE void store(float *to, Vector a) { memcpy(to, a.at, sizeof a); }
INLINE Vector splat(float value) BY_LANE(value)
INLINE Vector add(Vector a, Vector b) BY_LANE(a.at[i] + b.at[i])
INLINE Vector subtract(Vector a, Vector b) BY_LANE(a.at[i] - b.at[i])
INLINE Vector times(Vector a, Vector b) BY_LANE(a.at[i] * b.at[i])
INLINE Vector times_add(Vector a, Vector b, Vector c) BY_LANE(a.at[i] * b.at[i] + c.at[i])
INLINE Vector divide(Vector a, Vector b) BY_LANE(a.at[i] / b.at[i])
INLINE Vector if_greater(Vector a, Vector b, Vector yes, Vector no)
    BY_LANE(a.at[i] > b.at[i] ? yes.at[i] : no.at[i])
INLINE Vector smaller(Vector a, Vector b) { return if_greater(b, a, a, b); }
INLINE Vector larger(Vector a, Vector b) { return if_greater(a, b, a, b); }

#include "vector_kernels.h"
