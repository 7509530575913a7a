// Ends the processes that a job leaves behind, even those in a session of their own. They are
// known by a variable that the agent puts in the runner's environment.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"

#define MARK "KERNELFARM_RUN"

static bool adopting;

// qemu-user refuses this before version 8.2, which leaves the variable as the only sign.
void kfr_adopt_orphans(void) { adopting = prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0; }

static ssize_t read_about(pid_t pid, const char* what, char* text, size_t size_bytes) {
  char path[48];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, what);
  int file = open(path, O_RDONLY);
  if (file < 0) return 0;
  ssize_t length = read(file, text, size_bytes - 1);
  close(file);
  text[length > 0 ? length : 0] = 0;
  return length;
}

static bool is_stray(pid_t pid, const char* mark, size_t mark_bytes) {
  static char text[1 << 16];
  ssize_t length = read_about(pid, "environ", text, sizeof text);
  if (length > 0 && memmem(text, length, mark, mark_bytes)) return true;
  if (!adopting || read_about(pid, "stat", text, sizeof text) <= 0) return false;
  const char* after_name = strrchr(text, ')');  // Then come the state and the parent.
  return after_name && atoi(after_name + 4) == getpid();
}

static int kill_round(const char* mark, size_t mark_bytes) {
  int killed = 0;
  DIR* processes = opendir("/proc");
  if (!processes) return 0;
  for (struct dirent* entry; (entry = readdir(processes));) {
    pid_t pid = atoi(entry->d_name);
    if (pid > 1 && pid != getpid() && pid != getppid() && is_stray(pid, mark, mark_bytes))
      killed += kill(pid, SIGKILL) == 0;
  }
  closedir(processes);
  return killed;
}

static bool has_children(void) {
  pid_t reaped;
  while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0) {
  }
  return reaped == 0 || errno != ECHILD;
}

int kfr_kill_strays(bool of_any_job) {
  enum { MAX_ROUNDS = 500, PAUSE_US = 2000 };
  const char* run = getenv(MARK);
  if (!run) return 0;
  char mark[96];
  size_t mark_bytes = snprintf(mark, sizeof mark, MARK "=%.64s", of_any_job ? "" : run);
  int first = 0;
  // In rounds, because a stray may fork while the list is read.
  for (int round = 0; round < MAX_ROUNDS; round++) {
    if (!has_children() && adopting && !of_any_job) break;
    int killed = kill_round(mark, mark_bytes);
    if (!killed) break;
    if (!round) first = killed;
    usleep(PAUSE_US);
  }
  return first;
}
