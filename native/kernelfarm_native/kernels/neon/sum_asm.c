// Sum, step 3: the loop of step 2 in inline assembly. It is no faster, because both wait on one
// chain of additions. It shows how to write such a block safely:
//  - the compiler picks every register, so there is no clobber to forget;
//  - "+" marks what is read and changed, "=&" a temporary that must not share an input's register;
//  - "memory" says that the block reads through a pointer, and "cc" that it sets the flags;
//  - the loop tests at its end, so it must be skipped when there is no whole vector.
#include "simd.h"

// Returns the sum of x[0..count).
float sum_asm(const float* x, size_t count) {
  float32x4_t sums = vdupq_n_f32(0);
  size_t vectors = count / LANES;
  if (vectors > 0) {
    float32x4_t loaded;
    __asm__(
#if defined(__aarch64__)
        "1: ld1  {%[loaded].4s}, [%[x]], #16            \n"
        "   subs %[vectors], %[vectors], #1             \n"
        "   fadd %[sums].4s, %[sums].4s, %[loaded].4s   \n"
        "   b.ne 1b                                     \n"
#else
        "1: vld1.32  {%e[loaded], %f[loaded]}, [%[x]]!  \n"
        "   subs     %[vectors], %[vectors], #1         \n"
        "   vadd.f32 %q[sums], %q[sums], %q[loaded]     \n"
        "   bne      1b                                 \n"
#endif
        : [sums] "+w"(sums), [x] "+r"(x), [vectors] "+r"(vectors), [loaded] "=&w"(loaded)
        :
        : "cc", "memory");
  }

  // The block has left x just past the last whole vector.
  float tail = 0;
  for (size_t i = 0; i < count % LANES; i++) tail += x[i];
  return add_lanes(sums) + tail;
}
