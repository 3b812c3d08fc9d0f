// llvmpipe runs work-items as lanes of a vector. A lane that skips an access must touch nothing.

#include "../expect.h"
#include "host.h"

enum { ITEMS = 63, SLOTS = 16 };

static const char SOURCE[] =
    // No lane follows the null pointer, which is the same in all of them.
    "kernel void guarded(global int *out, global int *zero) {\n"
    "  global int *null = (global int *)(size_t)*zero;\n"
    "  int sum = 7;\n"
    "  if (null) sum = *null;\n"
    "  for (int i = 0; i < *zero; i++) sum += null[i];\n"
    "  out[get_global_id(0)] = sum;\n"
    "}\n"
    // Lanes that sit out hold indices far outside the arrays.
    "kernel void divergent(global int *out) {\n"
    "  int id = get_global_id(0), own[16], sum = 0;\n"
    "  for (int i = 0; i < 16; i++) own[i] = i;\n"
    "  for (int i = 0; i < id; i++) {\n"
    "    int at = (i + id) % 3 ? (i * id) % 16 : 1 << 28;\n"
    "    if (at < 16) own[at] += i;\n"
    "  }\n"
    "  for (int i = 0; i < 16; i++) sum += own[i] * (i + 1);\n"
    "  int to = id % 2 ? id : 1 << 28;\n"
    "  if (to < 64) out[to] += sum;\n"
    "}\n";

static int divergent_sum(int id) {
  int sum = 0;
  for (int i = 0; i < SLOTS; i++)
    sum += i * (i + 1);
  for (int i = 0; i < id; i++)
    sum += (i + id) % 3 ? i * (i * id % SLOTS + 1) : 0;
  return sum;
}

int main(void) {
  cl_program program = build_source(SOURCE);
  int out[ITEMS] = {0}, zero[] = {0};
  RUN(program, "guarded", ITEMS, ITEMS, BUFFER(out), BUFFER(zero));
  RUN(program, "divergent", ITEMS, ITEMS, BUFFER(out));
  for (int id = 0; id < ITEMS; id++) {
    int wanted = 7 + (id % 2 ? divergent_sum(id) : 0);
    EXPECT(out[id] == wanted, "item %d gave %d, not %d", id, out[id], wanted);
  }
  return verdict();
}
