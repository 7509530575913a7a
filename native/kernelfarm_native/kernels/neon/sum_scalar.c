// Sum, step 1: plain C. Float addition is not associative, so the compiler may not vectorise this
// loop, and every addition waits for the one before it.
#include <stddef.h>

// Returns the sum of x[0..count).
float sum_scalar(const float* x, size_t count) {
  float sum = 0;
  for (size_t i = 0; i < count; i++) sum += x[i];
  return sum;
}
