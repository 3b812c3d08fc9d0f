// Runs the kernels that `generate` wrote, on the driver and as plain C, and compares their memory.
//
//   compare FIRST COUNT HEADERS    reads SEED.cl and plain.so; common.h is in the folder HEADERS

#define _GNU_SOURCE
#include "../expect.h"
#include "../opencl/host.h"
#include "sizes.h"

#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MAX_ITEMS = 128, STACK = 256 << 10 };

// Most are no multiple of a vector's width, and so leave lanes idle.
static const size_t GROUPS[] = {1, 3, 4, 7, 13, 16, MAX_GROUP};

static struct memory {
  uint32_t in[INPUTS], out[MAX_ITEMS * OUTPUTS], totals[TOTALS];
} plain;

// In plain C each work-item is a coroutine, which yields at a barrier.
static void (*plain_kernel)(const uint32_t *in, uint32_t *out, uint32_t *totals);
static ucontext_t scheduler, items[MAX_GROUP];
static char stacks[MAX_GROUP][STACK];
static size_t group_size, group, item, finished;

unsigned long get_local_id(unsigned dimension) { return dimension ? 0 : item; }
unsigned long get_local_size(unsigned dimension) { return dimension ? 1 : group_size; }
unsigned long get_group_id(unsigned dimension) { return dimension ? 0 : group; }

void barrier(int flags) {
  (void)flags;
  swapcontext(&items[item], &scheduler);
}

static void run_item(void) {
  plain_kernel(plain.in, plain.out, plain.totals);
  finished++;
}

static void run_group(void) {
  for (item = 0; item < group_size; item++) {
    getcontext(&items[item]);
    items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = STACK};
    items[item].uc_link = &scheduler;
    makecontext(&items[item], run_item, 0);
  }
  for (finished = 0; !finished;)
    for (item = 0; item < group_size; item++)
      swapcontext(&scheduler, &items[item]);
  if (finished != group_size)
    errx(1, "the generator is at fault: some work-items missed a barrier");
}

static bool agrees(unsigned seed, void *library, const char *options) {
  char name[16], source[32];
  snprintf(name, sizeof name, "k%u", seed);
  snprintf(source, sizeof source, "#include \"%u.cl\"", seed);
  plain_kernel = dlsym(library, name);
  if (!plain_kernel)
    errx(1, "%s", dlerror());
  cl_program program = try_build(source, options);
  if (!program)
    errx(1, "%u.cl does not build:\n%s", seed, build_log());

  plain = (struct memory){0};
  for (size_t i = 0; i < INPUTS; i++)
    plain.in[i] = (seed * INPUTS + i + 1) * 0x9e3779b97f4a7c15 >> (i % 4 ? 32 : 59);
  struct memory driver = plain;
  group_size = GROUPS[seed % COUNT(GROUPS)];
  const size_t groups = MAX_ITEMS / group_size;
  for (group = 0; group < groups; group++)
    run_group();
  RUN(program, name, groups * group_size, group_size, BUFFER(driver.in), BUFFER(driver.out),
      BUFFER(driver.totals));
  TRY(clReleaseProgram(program));
  return !memcmp(&driver, &plain, sizeof plain);
}

int main(int count, char **argv) {
  char *options;
  if (count != 4 || asprintf(&options, "-w -I. -I%s", argv[3]) < 0)
    errx(2, "usage: compare FIRST COUNT HEADERS");
  void *library = dlopen("./plain.so", RTLD_NOW);
  if (!library)
    errx(1, "%s", dlerror());
  for (unsigned seed = atoi(argv[1]), left = atoi(argv[2]); left; left--, seed++) {
    // If the driver crashes, the last line names the kernel.
    printf("seed %u\n", seed);
    fflush(stdout);
    EXPECT(agrees(seed, library, options), "%u.cl gives other results than plain C", seed);
  }
  return verdict();
}
