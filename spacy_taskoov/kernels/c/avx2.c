/* The vector kernels for x86 CPUs with AVX2 and FMA. */

#include "call.h"

#ifdef ON_X86
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma")
#endif

#define KERNELS avx2_kernels
#define LANES 8
#define TILE_VECTORS 2
typedef __m256 Vector;
#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define splat _mm256_set1_ps
#define add _mm256_add_ps
#define subtract _mm256_sub_ps
#define times _mm256_mul_ps
#define times_add _mm256_fmadd_ps
#define divide _mm256_div_ps
#define smaller _mm256_min_ps
#define larger _mm256_max_ps
#define if_greater(a, b, yes, no) _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_GT_OQ))

/* These CPUs multiply 16-bit integers up to twice as fast as floats. See products.h. */
#define ROUNDS 1

/* Each lane of `a` and `b` holds two 16-bit integers, and each of `sums` one of 32 bits. */
INLINE Vector add_pair_products(Vector a, Vector b, Vector sums) {
    __m256i products = _mm256_madd_epi16(_mm256_castps_si256(a), _mm256_castps_si256(b));
#ifdef __GNUC__ /* Left to itself, GCC regroups the sums or copies each to another register. */
    __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(products));
    return sums;
#else
    return _mm256_castsi256_ps(_mm256_add_epi32(products, _mm256_castps_si256(sums)));
#endif
}

INLINE Vector as_floats(Vector sums) { return _mm256_cvtepi32_ps(_mm256_castps_si256(sums)); }

/* With zeros in the lanes beyond `count`. */
INLINE Vector load_at_most(const float *from, Int count) {
    if (count >= LANES) return load(from);
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes));
}

INLINE const float *rounded_row(const float *row, Int depth, float *room) {
    Vector squares = splat(1e-30f);
    for (Int i = 0; i < depth; i += LANES) {
        Vector values = load_at_most(row + i, depth - i);
        squares = times_add(values, values, squares);
    }
    squares = add(squares, _mm256_permute2f128_ps(squares, squares, 1));
    UNROLLED for (int i = 0; i < 2; i++) squares = _mm256_hadd_ps(squares, squares);
    float unit = sqrtf(_mm256_cvtss_f32(squares)) * (1.0f / INT16_MAX);
    for (Int i = 0; i < depth; i += LANES) {
        __m256i whole = _mm256_cvtps_epi32(times(load_at_most(row + i, depth - i), splat(1 / unit)));
        __m128i pairs = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
        _mm_storeu_si128((__m128i *)(room + i / 2), pairs);
    }
    room[(depth + 1) / 2] = unit;
    return room;
}

#include "vector_kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
