// The worker's records: one line of JSON each.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runner.h"

uint64_t kfr_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

// One write with no allocation, so that signal handlers and several threads may call it.
void kfr_report(const char* format, ...) {
  char line[1024];
  va_list values;
  va_start(values, format);
  int length = vsnprintf(line, sizeof line - 1, format, values);
  va_end(values);
  if (length < 0 || length > (int)sizeof line - 2) return;
  line[length] = '\n';
  while (write(KFR_REPORT_FD, line, length + 1) < 0 && errno == EINTR) {
  }
}

void kfr_give_up(const char* action) {
  kfr_report("{\"record\":\"gave_up\",\"action\":\"%s\",\"errno\":%d,\"reason\":\"%s\"}", action,
             errno, strerror(errno));
  _exit(1);
}
