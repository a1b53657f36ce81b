/* The vector kernels for x86 CPUs with AVX-512. */

#include "call.h"

#ifdef ON_X86
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx2,fma"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx512f,avx2,fma")
#endif

#define KERNELS avx512_kernels
#define LANES 16
#define TILE_VECTORS 4
typedef __m512 Vector;
#define load _mm512_loadu_ps
#define store _mm512_storeu_ps
#define splat _mm512_set1_ps
#define add _mm512_add_ps
#define subtract _mm512_sub_ps
#define times _mm512_mul_ps
#define times_add _mm512_fmadd_ps
#define smaller _mm512_min_ps
#define larger _mm512_max_ps

/* One Newton step on the estimate of 1 / b is as exact as dividing, and much faster here. */
INLINE Vector divide(Vector a, Vector b) {
    Vector estimate = _mm512_rcp14_ps(b);
    return times(times(a, estimate), _mm512_fnmadd_ps(b, estimate, splat(2)));
}

INLINE Vector if_greater(Vector a, Vector b, Vector yes, Vector no) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_GT_OQ), no, yes);
}

#include "vector_kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
