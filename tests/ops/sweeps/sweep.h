// Thousands of shapes are too many for a job each, so the sweeps loop on the device. Every buffer
// has exactly its documented size, and lies against a guard page at one end, then at the other.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define EACH(name, ...)                                                                     \
  for (size_t name##_all[] = {__VA_ARGS__}, name##_at = 0, name;                            \
       name##_at < sizeof name##_all / sizeof(size_t) && (name = name##_all[name##_at], 1); \
       name##_at++)

enum { SLOTS = 5, SLOT_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

static int guard_before;
static int cases;
static char label[200];

// All bits set: a NaN, so that whatever is read before it is written spoils the result.
static void* guarded(int slot, size_t size_bytes) {
  static char* starts[SLOTS];
  if (!starts[slot]) {
    char* pages =
        mmap(NULL, SLOT_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    starts[slot] = pages + GUARD_BYTES;
    if (mprotect(starts[slot], SLOT_BYTES, PROT_READ | PROT_WRITE)) abort();
  }
  if (size_bytes > SLOT_BYTES) abort();
  return memset(starts[slot] + (guard_before ? 0 : SLOT_BYTES - size_bytes), 0xff, size_bytes);
}

static float* floats(int slot, size_t count) { return guarded(slot, count * sizeof(float)); }

// Sixteenths from 1/16 to 4, of either sign: never zero, so no dropped term goes unseen.
static float* random_floats(int slot, size_t count) {
  static uint32_t state = 1;
  float* values = floats(slot, count);
  for (size_t i = 0; i < count; i++) {
    state = state * 1664525 + 1013904223;
    values[i] = (float)(1 + (state >> 26)) * (state & 1 << 25 ? 0.0625f : -0.0625f);
  }
  return values;
}

// Fails the job unless every value is within `share` of the largest expected one.
static void compare(const char* variant, const float* got, const double* expected, size_t count,
                    double share) {
  double largest = 0;
  for (size_t i = 0; i < count; i++) {
    if (fabs(expected[i]) > largest) largest = fabs(expected[i]);
  }
  for (size_t i = 0; i < count; i++) {
    if (!(fabs(got[i] - expected[i]) <= share * largest)) {
      fprintf(stderr, "%s, %s: element %zu is %g, not %g\n", variant, label, i, got[i],
              expected[i]);
      abort();
    }
  }
  cases++;
}
