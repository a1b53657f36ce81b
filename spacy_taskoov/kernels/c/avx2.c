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

#include "vector_kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
