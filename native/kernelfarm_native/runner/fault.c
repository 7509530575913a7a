// Says where the user's code was when a signal ended it. Whole programs link this file too.
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/ucontext.h>
#include <unistd.h>

#include "runner.h"

enum { MAX_CALLERS = 12, SCANNED_WORDS = 512, SECOND_FAULT_WAIT_US = 200000 };

static const struct kfr_buffer* watched;
static int watched_count;
static uintptr_t guard_pc, guard_address;

struct place {
  uintptr_t pc, link, stack;
};

static struct place place_of(const ucontext_t* context) {
  const mcontext_t* machine = &context->uc_mcontext;
#if defined(__aarch64__)
  return (struct place){machine->pc, machine->regs[30], machine->sp};
#elif defined(__arm__)
  return (struct place){machine->arm_pc, machine->arm_lr, machine->arm_sp};
#else
  return (struct place){machine->gregs[REG_RIP], 0, machine->gregs[REG_RSP]};
#endif
}

// Copies memory that may not be mapped: through a pipe, a bad address is an error, not a fault.
static size_t read_safely(uintptr_t address, void* copy, size_t size_bytes) {
  enum { STEP_BYTES = 4 };
  int ends[2];
  size_t done = 0;
  if (pipe(ends)) return 0;
  while (done < size_bytes && write(ends[1], (void*)(address + done), STEP_BYTES) == STEP_BYTES &&
         read(ends[0], (char*)copy + done, STEP_BYTES) == STEP_BYTES)
    done += STEP_BYTES;
  close(ends[0]);
  close(ends[1]);
  return done;
}

// Reports `*wanted` as a module and an address in its file, if it lies in this module's code.
static int report_frame(struct dl_phdr_info* module, size_t size, void* wanted) {
  (void)size;
  uintptr_t address = *(uintptr_t*)wanted - module->dlpi_addr;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
    if (address - segment->p_vaddr >= segment->p_memsz) continue;
    const char* name = module->dlpi_name ? strrchr(module->dlpi_name, '/') : NULL;
    name = name && strstr(name, ".so") && !strpbrk(name, "\"\\") ? name + 1 : "";
    kfr_report("{\"record\":\"frame\",\"module\":\"%s\",\"address\":%llu}", name,
               (unsigned long long)address);
    return 1;
  }
  return 0;
}

// Assembly keeps no frame pointers, so callers are guessed: the link register, then whatever on
// the stack points into code.
static void report_frames(struct place place) {
  static uintptr_t words[SCANNED_WORDS + 1];
  if (!dl_iterate_phdr(report_frame, &place.pc))
    kfr_report("{\"record\":\"frame\",\"module\":null,\"address\":%llu}",
               (unsigned long long)place.pc);
  words[0] = place.link;
  size_t count =
      1 + read_safely(place.stack, words + 1, SCANNED_WORDS * sizeof *words) / sizeof *words;
  int found = 0;
  for (size_t i = 0; i < count && found < MAX_CALLERS; i++)
    found += dl_iterate_phdr(report_frame, &words[i]);
}

static void leave_after_guard(int number) {
  (void)number;
  _exit(KFR_EXIT_GUARD);
}

// Not every kernel or emulator says whether a fault was a read or a write. So the page is made
// readable and the instruction runs again: a write faults a second time.
static bool retry_as_read(uintptr_t pc, uintptr_t address) {
  uintptr_t page_bytes = (uintptr_t)getpagesize();
  for (int i = 0; i < watched_count; i++) {
    const struct kfr_buffer* buffer = &watched[i];
    if (address < (uintptr_t)buffer->first - KFR_GUARD_BYTES ||
        address >= (uintptr_t)buffer->limit + KFR_GUARD_BYTES)
      continue;
    kfr_report("{\"record\":\"guard\",\"buffer\":%d,\"offset\":%lld}", i,
               (long long)(intptr_t)(address - (uintptr_t)buffer->data));
    guard_pc = pc;
    guard_address = address;
    mprotect((void*)(address & -page_bytes), page_bytes, PROT_READ);
    signal(SIGALRM, leave_after_guard);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = SECOND_FAULT_WAIT_US}, NULL);
    return true;
  }
  return false;
}

static void on_fault(int number, siginfo_t* info, void* context) {
  static volatile int entered;
  static __thread bool first_to_fault;
  struct place place = place_of(context);
  uintptr_t address = (uintptr_t)info->si_addr;
  if (first_to_fault) {
    if (place.pc == guard_pc && address == guard_address) kfr_report("{\"record\":\"wrote\"}");
    _exit(KFR_EXIT_GUARD);
  }
  if (__atomic_exchange_n(&entered, 1, __ATOMIC_SEQ_CST))
    for (;;) pause();  // Another thread is reporting, and will end the process.
  first_to_fault = true;

  uint32_t instruction = 0;
  read_safely(place.pc, &instruction, sizeof instruction);
  kfr_report(
      "{\"record\":\"fault\",\"signal\":%d,\"address\":%llu,\"stack\":%llu,"
      "\"raised\":%s,\"instruction\":%u}",
      number, (unsigned long long)address, (unsigned long long)place.stack,
      info->si_code <= 0 ? "true" : "false", instruction);
  report_frames(place);
  if (number == SIGSEGV && retry_as_read(place.pc, address)) return;
  _exit(128 + number);
}

void kfr_watch_buffers(const struct kfr_buffer* buffers, int count) {
  watched = buffers;
  watched_count = count;
}

bool kfr_hit_guard(void) { return guard_address != 0; }

void kfr_catch_faults(void) {
  // The supervisor sends SIGXCPU at the deadline, to learn where the code hangs.
  static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGXCPU};
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    sigaction(signals[i], &action, NULL);
  // Output goes to a pipe, where it would otherwise arrive late, or never after a crash.
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
}

// In a whole program this runs before main, if a supervisor listens.
__attribute__((constructor(101))) static void catch_faults_of_program(void) {
  if (fcntl(KFR_REPORT_FD, F_SETFD, FD_CLOEXEC) == 0) kfr_catch_faults();
}
