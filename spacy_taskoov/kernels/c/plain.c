/* The vector kernels in plain C, for any CPU. */

#include "call.h"

#define KERNELS plain_kernels
#define add(a, b) ((a) + (b))
#define subtract(a, b) ((a) - (b))
#define times(a, b) ((a) * (b))
#define times_add(a, b, c) ((a) * (b) + (c))
#define divide(a, b) ((a) / (b))

#ifdef __GNUC__ /* These compilers map short vectors to whatever the CPU is sure to have. */
#define LANES 4
#define TILE_VECTORS 2
typedef float Vector __attribute__((vector_size(16)));
typedef int32_t Mask __attribute__((vector_size(16)));
INLINE Vector splat(float value) { return (Vector){value, value, value, value}; }
INLINE Vector if_greater(Vector a, Vector b, Vector yes, Vector no) {
    return (Vector)(((Mask)(a > b) & (Mask)yes) | (~(Mask)(a > b) & (Mask)no));
}
#else
#define LANES 1
#define TILE_VECTORS 2
typedef float Vector;
INLINE Vector splat(float value) { return value; }
INLINE Vector if_greater(Vector a, Vector b, Vector yes, Vector no) { return a > b ? yes : no; }
#endif

INLINE Vector load(const float *from) { Vector a; memcpy(&a, from, sizeof a); return a; }
INLINE void store(float *to, Vector a) { memcpy(to, &a, sizeof a); }
INLINE Vector smaller(Vector a, Vector b) { return if_greater(b, a, a, b); }
INLINE Vector larger(Vector a, Vector b) { return if_greater(a, b, a, b); }

#include "vector_kernels.h"
