// One entry with many ways to go wrong, so that one build serves many tests.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int load(const volatile int* from) {
  return *from;  // the null read
}

__attribute__((noinline)) static int recurse(volatile int depth) {
  volatile char frame[4096] = {0};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[depth % 4096];
}

static void ignore_signals(void) {
  for (int number = 1; number < 32; number++) signal(number, SIG_IGN);
}

static void leave_a_daemon(void) {
  if (fork()) return;
  setsid();
  ignore_signals();
  for (int file = 0; file < 128; file++) close(file);
  if (fork()) _exit(0);
  for (;;) pause();
}

int misbehave(const char* how, const unsigned char* x, unsigned char* y, long at) {
  if (!strcmp(how, "read")) return ((const volatile unsigned char*)x)[at];
  if (!strcmp(how, "write")) y[at] = 7;
  if (!strcmp(how, "write input")) ((volatile unsigned char*)x)[at] = 7;
  if (!strcmp(how, "copy")) memcpy(y, x, at);  // the long copy
  if (!strcmp(how, "null")) return load((const int*)at);
  if (!strcmp(how, "recurse")) return recurse(0);
  if (!strcmp(how, "abort")) abort();
  if (!strcmp(how, "exit")) exit(at);
  if (!strcmp(how, "kill group")) kill(0, SIGKILL);
  if (!strcmp(how, "daemon")) leave_a_daemon();
  if (!strcmp(how, "spin"))
    for (;;) __asm__ volatile("");  // the endless loop
  if (!strcmp(how, "resist")) {
    ignore_signals();
    leave_a_daemon();
    puts("resisting");
    for (;;) pause();
  }
  if (!strcmp(how, "flood")) {
    static char text[1 << 16];
    memset(text, 'x', sizeof text);
    for (;;) (void)!write(STDOUT_FILENO, text, sizeof text);
  }
  return 0;
}
