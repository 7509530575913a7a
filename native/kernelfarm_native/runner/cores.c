// Pinning, and what the system says of a core.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner.h"

static cpu_set_t parse(const char* cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (char* next = (char*)cores; *next; next += *next == ',') {
    long core = strtol(next, &next, 10);
    CPU_SET(core, &set);
  }
  return set;
}

// Threads inherit the set. A phone parks idle cores for a moment, so a refusal is tried again.
void kfr_pin(const char* cores) {
  enum { ATTEMPTS = 3, PAUSE_US = 5000 };
  if (!*cores) return;
  cpu_set_t set = parse(cores);
  for (int attempt = 1; sched_setaffinity(0, sizeof set, &set); attempt++) {
    if (attempt == ATTEMPTS) {
      kfr_report("{\"record\":\"unpinned\",\"reason\":\"%s\"}", strerror(errno));
      return;
    }
    usleep(PAUSE_US);
  }
}

// Linux forgets the set when its cores go offline.
void kfr_repin_if_astray(const char* cores, int core) {
  cpu_set_t set = parse(cores);
  if (*cores && !CPU_ISSET(core, &set)) sched_setaffinity(0, sizeof set, &set);
}

// The number after `skipped` others in a file; 0 where the device does not say.
static unsigned long long number_in(const char* path, int skipped) {
  char text[80] = "", *next = text;
  int file = open(path, O_RDONLY);
  if (file < 0) return 0;
  (void)!read(file, text, sizeof text - 1);
  close(file);
  while (skipped--) strtoull(next, &next, 10);
  return strtoull(next, NULL, 10);
}

long kfr_frequency_khz(int core, const char* attribute) {
  char path[96];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/%s", core, attribute);
  return number_in(path, 0);
}

// How long the main thread has been ready to run while others had its core.
uint64_t kfr_waited_ns(void) { return number_in("/proc/self/schedstat", 1); }
