// The CPU's own counters, where the device lets a program read them.
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner.h"

static struct {
  const char* name;
  uint64_t event;
  int file, error;
} counters[] = {
    {.name = "cycles", .event = PERF_COUNT_HW_CPU_CYCLES},
    {.name = "instructions", .event = PERF_COUNT_HW_INSTRUCTIONS},
    {.name = "cache_misses", .event = PERF_COUNT_HW_CACHE_MISSES},
};
enum { COUNT = sizeof counters / sizeof *counters };

// Before `setup`, so that the threads which it starts inherit them.
void kfr_open_counters(void) {
  for (int i = 0; i < COUNT; i++) {
    struct perf_event_attr request = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof request,
        .config = counters[i].event,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    counters[i].file = syscall(SYS_perf_event_open, &request, 0, -1, -1, 0);
    counters[i].error = counters[i].file < 0 ? errno : 0;
  }
}

void kfr_switch_counters(bool on) {
  for (int i = 0; i < COUNT; i++)
    if (!counters[i].error)
      ioctl(counters[i].file, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void kfr_report_counters(uint64_t calls) {
  for (int i = 0; i < COUNT; i++) {
    struct {
      unsigned long long total, enabled_ns, running_ns;
    } reading = {0};
    if (!counters[i].error && read(counters[i].file, &reading, sizeof reading) < 0)
      counters[i].error = errno;
    kfr_report(
        "{\"record\":\"counter\",\"name\":\"%s\",\"errno\":%d,\"total\":%llu,"
        "\"enabled_ns\":%llu,\"running_ns\":%llu,\"calls\":%llu}",
        counters[i].name, counters[i].error, reading.total, reading.enabled_ns, reading.running_ns,
        (unsigned long long)calls);
  }
}
