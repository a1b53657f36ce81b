/* The vector kernels for 64-bit Arm CPUs, which all have NEON. */

#include "call.h"

#ifdef ON_ARM
#include <arm_neon.h>

#define KERNELS neon_kernels
#define LANES 4
#define TILE_VECTORS 4
typedef float32x4_t Vector;
#define load vld1q_f32
#define store vst1q_f32
#define splat vdupq_n_f32
#define add vaddq_f32
#define subtract vsubq_f32
#define times vmulq_f32
#define times_add(a, b, c) vfmaq_f32(c, a, b)
#define divide vdivq_f32
#define smaller vminq_f32
#define larger vmaxq_f32
#define if_greater(a, b, yes, no) vbslq_f32(vcgtq_f32(a, b), yes, no)

#include "vector_kernels.h"
#endif
