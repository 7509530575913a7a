#include "pool.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER, completed = PTHREAD_COND_INITIALIZER;
static struct {
  PoolTask* task;
  const void* context;
  size_t parts, claimed, finished;
} job;

// Called with the lock held, and returns with it held.
static void run_unclaimed_parts(void) {
  while (job.claimed < job.parts) {
    size_t part = job.claimed++;
    pthread_mutex_unlock(&lock);
    job.task(job.context, part);
    pthread_mutex_lock(&lock);
    if (++job.finished == job.parts) pthread_cond_signal(&completed);
  }
}

static void* serve(void* unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  for (;;) {
    run_unclaimed_parts();
    pthread_cond_wait(&posted, &lock);
  }
  return NULL;
}

void pool_start(size_t threads) {
  static size_t running = 1;
  for (; running < threads; running++) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, serve, NULL);
    if (error) {
      // Carrying on with fewer would report their time under the wrong thread count.
      fprintf(stderr, "cannot start thread %zu of %zu: %s. Ask for fewer threads.\n", running + 1,
              threads, strerror(error));
      abort();
    }
    pthread_detach(thread);
  }
}

void pool_run(PoolTask* task, const void* context, size_t parts) {
  if (parts == 1) {
    task(context, 0);
    return;
  }
  pthread_mutex_lock(&lock);
  job.task = task;
  job.context = context;
  job.parts = parts;
  job.claimed = job.finished = 0;
  pthread_cond_broadcast(&posted);
  run_unclaimed_parts();
  while (job.finished < parts) pthread_cond_wait(&completed, &lock);
  pthread_mutex_unlock(&lock);
}
