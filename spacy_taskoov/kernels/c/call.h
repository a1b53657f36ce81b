/* What a kernel is given. module.c checks types and shapes; the kernel checks every index. */

#ifndef CALL_H
#define CALL_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define ON_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define ON_ARM 1
#endif

#ifdef _MSC_VER
#define INLINE static __forceinline
#define UNROLLED
#define PREFETCH(address)
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define PREFETCH(address) __builtin_prefetch(address)
#endif

#define MOST_ARGUMENTS 16
#define MOST_BLOCKS 32
#define PANEL 16 /* Weight matrices are stored as panels of this many columns. */

typedef int64_t Int;

typedef struct {
    const uint32_t *codes; /* The code points of all the words, end to end. */
    const Int *edges;      /* Word i is codes[edges[i] : edges[i + 1]]. */
} Words;

typedef struct {
    void *arrays[MOST_ARGUMENTS];   /* By the argument's position, as are the numbers. */
    double numbers[MOST_ARGUMENTS];
    Words words;
    Int sizes[128];                 /* By the letter that the signature gives the axis. */
    double result;
    void *blocks[MOST_BLOCKS];      /* From `scratch`. They are freed after the call. */
    int block_count, is_out_of_memory;
} Call;

/* A signature has one item for each argument. An array's item is its type (f for float32, d for
 * float64, q for int64, u for uint32; a capital if it is written) and then one character for each
 * axis: a digit for that size, V for PANEL, or a letter that means one size throughout.
 * "wn" is a list of n strings, and "x" a number. A kernel returns NULL, or what is wrong. */
typedef struct {
    const char *name, *signature;
    const char *(*run)(Call *);
} Kernel;

#define SIZE(letter) (call->sizes[(int)(letter)])
#define REQUIRE(condition) \
    do { if (!(condition)) return "expected " #condition; } while (0)

/* Zeroed memory on a 64-byte boundary, or NULL. */
void *scratch(Call *call, Int count, size_t item_size);

INLINE int is_below(Int index, Int size) { return (uint64_t)index < (uint64_t)size; }
INLINE Int least(Int a, Int b) { return a < b ? a : b; }

static inline int all_below(const Int *indexes, Int count, Int size) {
    for (Int i = 0; i < count; i++)
        if (!is_below(indexes[i], size)) return 0;
    return 1;
}

/* Do these offsets ascend, from 0 or more to `total` or less? */
static inline int ascend_within(const Int *offsets, Int count, Int total) {
    for (Int i = 0; i < count; i++)
        if (offsets[i] < (i ? offsets[i - 1] : 0) || offsets[i] > total) return 0;
    return 1;
}

/* The greatest of some lengths that add up to `total`, or -1 if they do not. */
static inline Int longest_of(const Int *lengths, Int count, Int total) {
    Int longest = 0;
    for (Int i = 0; i < count; total -= lengths[i++]) {
        if (!is_below(lengths[i], total + 1)) return -1;
        if (lengths[i] > longest) longest = lengths[i];
    }
    return total ? -1 : longest;
}

/* Each list ends with a kernel that has no name. */
extern const Kernel word_kernels[];
extern const Kernel plain_kernels[], avx2_kernels[], avx512_kernels[], neon_kernels[];

#endif
