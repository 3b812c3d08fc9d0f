// The kernels of language.cl give the right result for each work-item.

#include "../expect.h"
#include "host.h"

enum { ITEMS = 100, GROUP = 20 };

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

#define CHECK(kernel, right)                                                                       \
  do {                                                                                             \
    int out[ITEMS] = {0};                                                                          \
    RUN(program, #kernel, ITEMS, GROUP, BUFFER(out));                                              \
    for (int id = 0; id < ITEMS; id++)                                                             \
      EXPECT(out[id] == (right), #kernel ": item %d gave %d, not %d", id, out[id], (right));       \
  } while (0)

int main(int count, char **argv) {
  const char *path = count == 2 ? argv[1] : NULL;
  cl_program program = build_file_with(path, "-cl-std=CL2.0");
  CHECK(generic_pointers, 2 * id + 107);

  // "N" is a word of one letter, which defines N as 1.
  program = build_file_with(path, "-cl-std=CL3.0 -g -D N -DGROUP=20");
  CHECK(long_switch, id * id);
  CHECK(switch_in_callee, id * id);
  CHECK(deep_loops, 2);
  CHECK(many_parameters, id + 1 + 49 * 50 * id);
  CHECK(late_barrier, 3 * (id / GROUP * GROUP + GROUP - 1 - id % GROUP));
  CHECK(subgroup_barrier, id);
  CHECK(many_paths, id);
  CHECK(rounding_integers,
        clamp(10 * id - 200, 0, 255) + clamp(10 * id - 200, -128, 127) + 10 * id - 200);
  CHECK(large_copy, 2 * id + 1);
  CHECK(options, 1);
  return verdict();
}
