// A plugin for qemu-user that counts how often each block of code runs between two addresses.
// It is built for the agent's own CPU, without a C library: qemu's process has one.
//
// Arguments: begin=ADDRESS,end=ADDRESS,report=FILE; 0 for both counts the whole process. Each line
// of the report holds a block's address, its number of instructions and its number of runs.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void* calloc(size_t count, size_t size);
unsigned long long strtoull(const char* text, char** end, int base);
char* strchr(const char* text, int wanted);
char* strdup(const char* text);
void* fopen(const char* path, const char* mode);
int fprintf(void* file, const char* format, ...);
int fclose(void* file);

// The few calls that are alike in every version of qemu's plugin interface so far.
typedef uint64_t plugin_id;
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id id, void (*callback)(plugin_id, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void* translation, void (*callback)(unsigned, void*),
                                          int flags, void* data);
void qemu_plugin_register_atexit_cb(plugin_id id, void (*callback)(plugin_id, void*), void* data);
size_t qemu_plugin_tb_n_insns(const void* translation);
uint64_t qemu_plugin_tb_vaddr(const void* translation);

int qemu_plugin_version = PLUGIN_VERSION;

struct block {
  struct block* next;
  uint64_t address, instructions;
  uint64_t main_runs, other_runs;  // Apart, so that one thread needs no atomic addition.
};

static struct block* blocks;
static uint64_t begin_address, end_address;
static const char* report_path;

static void on_run(unsigned cpu, void* data) {
  struct block* block = data;
  if (cpu == 0)
    block->main_runs++;
  else
    __atomic_fetch_add(&block->other_runs, 1, __ATOMIC_RELAXED);
}

static void on_begin(unsigned cpu, void* data) {
  (void)cpu, (void)data;
  for (struct block* block = blocks; block; block = block->next)
    block->main_runs = block->other_runs = 0;
}

static void on_end(unsigned cpu, void* data) {
  (void)cpu, (void)data;
  void* report = fopen(report_path, "w");
  if (!report) return;
  for (const struct block* block = blocks; block; block = block->next) {
    unsigned long long runs = block->main_runs + block->other_runs;
    if (runs)
      fprintf(report, "%llu %llu %llu\n", (unsigned long long)block->address,
              (unsigned long long)block->instructions, runs);
  }
  fclose(report);
}

static void on_exit_of_guest(plugin_id id, void* data) {
  (void)id;
  on_end(0, data);
}

// qemu-user translates under a lock, so only readers of the list can run beside this.
static void on_translation(plugin_id id, void* translation) {
  (void)id;
  uint64_t address = qemu_plugin_tb_vaddr(translation);
  if (address == begin_address || address == end_address) {
    qemu_plugin_register_vcpu_tb_exec_cb(translation, address == end_address ? on_end : on_begin, 0,
                                         NULL);
    return;
  }
  struct block* block = calloc(1, sizeof *block);
  *block = (struct block){blocks, address, qemu_plugin_tb_n_insns(translation), 0, 0};
  __atomic_store_n(&blocks, block, __ATOMIC_RELEASE);
  qemu_plugin_register_vcpu_tb_exec_cb(translation, on_run, 0, block);
}

int qemu_plugin_install(plugin_id id, const void* info, int count, char** words) {
  (void)info;
  if (count != 3) return 1;
  begin_address = strtoull(strchr(words[0], '=') + 1, NULL, 10);
  end_address = strtoull(strchr(words[1], '=') + 1, NULL, 10);
  report_path = strdup(strchr(words[2], '=') + 1);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  if (!end_address) qemu_plugin_register_atexit_cb(id, on_exit_of_guest, NULL);
  return 0;
}
