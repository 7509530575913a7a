// A minimal thread pool. Starting a thread allocates its stack, so that is done once, off the
// clock. The threads inherit the cores that their starter is pinned to. One caller at a time.
#pragma once

#include <stddef.h>

typedef void PoolTask(const void* context, size_t part);

// Grows the pool until `threads` can work at once, the caller included. Aborts if it cannot.
void pool_start(size_t threads);

// Calls task(context, part) for each part below `parts`, and returns when all have finished.
// The caller works too, so this is correct with any number of threads, or none started.
void pool_run(PoolTask* task, const void* context, size_t parts);
