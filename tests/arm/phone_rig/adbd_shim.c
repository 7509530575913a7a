// Preloaded into Debian's adbd, which would otherwise offer a shell, with no authentication, on
// every address and on vsock. It confines adbd to RIG_ADDRESS, or ends it.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int __system_property_set(const char* name, const char* value);  // from libbase

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ANSWER(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)

// A network namespace does not contain vsock.
static bool forbid_vsock(void) {
  struct sock_filter rules[] = {
      LOAD(nr),
      SKIP_UNLESS(SYS_socket, 3),
      LOAD(args[0]),
      SKIP_UNLESS(AF_VSOCK, 1),
      ANSWER(SECCOMP_RET_ERRNO | EAFNOSUPPORT),
      ANSWER(SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 &&
         socket(AF_VSOCK, SOCK_STREAM, 0) < 0;
}

__attribute__((constructor)) static void confine(void) {
  const char* address = getenv("RIG_ADDRESS");
  if (!address || !forbid_vsock() || __system_property_set("service.adb.listen_addrs", address))
    _exit(EXIT_FAILURE);
  unsetenv("LD_PRELOAD");
  unsetenv("LD_LIBRARY_PATH");
}

// adbd 34 looks at errno even after a listen that worked.
int listen(int socket, int backlog) {
  errno = 0;
  return syscall(SYS_listen, socket, backlog);
}
