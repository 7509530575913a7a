// Finds the callee-saved registers that a kernel fails to restore.
#include <string.h>

#include "runner.h"

enum { SET_BYTES = 192 };

// guarded_call.S knows this layout, and the order of the names below.
struct {
  unsigned char saved[SET_BYTES], planted[SET_BYTES], found[SET_BYTES];
  _Alignas(8) void (*entry)(void);
  _Alignas(8) void* return_address;
} kfr_registers;

void kfr_guarded_call(void);

static const char* const NAMES[] = {
#if defined(__aarch64__)
    "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28",
    "x29", "d8",  "d9",  "d10", "d11", "d12", "d13", "d14", "d15", "sp",
#elif defined(__arm__)
    "r4", "r5",  "r6",  "r7",  "r8",  "r9",  "r10", "r11", "d8",
    "d9", "d10", "d11", "d12", "d13", "d14", "d15", "sp",
#else
    "rbx", "rbp", "r12", "r13", "r14", "r15", "rsp",
#endif
};

bool kfr_call_guarded(const struct kfr_call* call, void* result) {
  for (int i = 0; i < SET_BYTES; i++) kfr_registers.planted[i] = 0x3b + i;
  kfr_registers.entry = call->entry;
  call->stub(kfr_guarded_call, call->arguments, result, 1);

  bool intact = true;
  size_t offset = 0;
  for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
    size_t size_bytes = NAMES[i][0] == 'd' ? 8 : sizeof(void*);
    if (memcmp(kfr_registers.planted + offset, kfr_registers.found + offset, size_bytes)) {
      kfr_report("{\"record\":\"clobbered\",\"register\":\"%s\"}", NAMES[i]);
      intact = false;
    }
    offset += size_bytes;
  }
  return intact;
}
