// Doubles x into y, `passes` times over. `fault` makes it go wrong in a chosen way.
#include <stddef.h>
#include <stdlib.h>

enum { kSound, kWrong, kCrash, kHang, kRounding, kNan };

#ifdef BROKEN
#error this candidate does not build
#endif

void chore(const float* x, volatile float* y, size_t n, int passes, int fault) {
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t i = 0; i < n; ++i) y[i] = 2 * x[i];
  }
  if (fault == kWrong) y[n - 1] += 1;
  if (fault == kRounding) y[n - 1] *= 1.000001f;
  if (fault == kNan) y[n - 1] = __builtin_nanf("");
  if (fault == kCrash) abort();
  while (fault == kHang) y[0] = 0;
}
