#include "sum_asm.c"
#include "sum_intrinsics.c"
#include "sum_scalar.c"
#include "sum_unrolled.c"
#include "sweep.h"

// Returns how many sums it checked. These values add up exactly in any order.
int sweep(size_t longest) {
  for (guard_before = 0; guard_before < 2; guard_before++) {
    for (size_t count = 0; count <= longest; count++) {
      float* x = random_floats(0, count);
      double expected = 0;
      for (size_t i = 0; i < count; i++) expected += x[i];
      snprintf(label, sizeof label, "%zu values", count);
      compare("scalar", (float[]){sum_scalar(x, count)}, &expected, 1, 0);
      compare("intrinsics", (float[]){sum_intrinsics(x, count)}, &expected, 1, 0);
      compare("asm", (float[]){sum_asm(x, count)}, &expected, 1, 0);
      compare("unrolled", (float[]){sum_unrolled(x, count)}, &expected, 1, 0);
    }
  }
  return cases;
}
