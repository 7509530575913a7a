// A NEON sum in inline assembly, with one classic mistake for each value of BUG.
#include <stddef.h>

#define NONE 0
#define LOOPS_AT_LEAST_ONCE 1
#define DROPS_THE_TAIL 2
#define HIDES_ITS_CLOBBERS 3
#define RETURNS_INT 4

#if BUG == RETURNS_INT
typedef int result;
#else
typedef float result;
#endif

#if BUG == HIDES_ITS_CLOBBERS
#define VECTORS
#else
#define VECTORS , "v0", "v1"
#endif

result sum(const float* x, size_t n) {
  size_t groups = n / 4;
  const float* next = x;
  float lanes[4] = {0}, total = 0;
  // The tail comes first, so that its sum waits in a register while the assembly runs.
  if (BUG != DROPS_THE_TAIL)
    for (size_t i = n - n % 4; i < n; i++) total += x[i];
  if (groups || BUG == LOOPS_AT_LEAST_ONCE)
    __asm__ volatile(
        "movi v0.4s, #0\n"
        "1: ldr q1, [%[next]], #16\n"
        "subs %[groups], %[groups], #1\n"
        "fadd v0.4s, v0.4s, v1.4s\n"
        "b.ne 1b\n"
        "str q0, [%[lanes]]\n"
        : [next] "+r"(next), [groups] "+r"(groups)
        : [lanes] "r"(lanes)
        : "cc", "memory" VECTORS);
  return total + lanes[0] + lanes[1] + lanes[2] + lanes[3];
}
