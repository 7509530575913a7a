#include <pthread.h>

#include "pool.h"

static pthread_barrier_t barrier;
static int meetings;

static void meet(const void* context, size_t part) {
  if (pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD) meetings++;
}

// Each part waits for all the others, so this returns only if they really run at once.
int hold_meetings(size_t threads, int rounds) {
  pthread_barrier_init(&barrier, NULL, threads);
  meetings = 0;
  for (int round = 0; round < rounds; round++) pool_run(meet, NULL, threads);
  pthread_barrier_destroy(&barrier);
  return meetings;
}
