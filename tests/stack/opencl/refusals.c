// What the driver cannot run is a build error that names the cause, and the program goes on.

#include "../expect.h"
#include "host.h"

#include <string.h>

static const struct refusal {
  const char *functions, *body, *cause;
} REFUSALS[] = {
    {"uint f(uint x) { return x < 2 ? 1 : x * f(x - 1); }", "*out = f(*out);", "recursion"},
    {"void g(global uint *x); void f(global uint *x) { if (--*x) g(x); }\n"
     "void g(global uint *x) { f(x); }",
     "f(out);", "recursion"},
    {"", "__asm__(\"nop\");", "inline assembly"},
    {"", "long double x = *out; *out = x * x;", "long double"},
    {"typedef uint five __attribute__((ext_vector_type(5)));", "five x = *out; *out = x[*out];",
     "vector of this length"},
    {"extern constant uint none[];", "*out = none[*out];", "Array size"},
    {"", "*out = __builtin_readcyclecounter();", "readcyclecounter"},
    {"", "__sync_fetch_and_nand(out, 1);", "nand"},
    {"", "*out = work_group_reduce_add(*out);", "Work-group"},
    {"", "*out = work_group_scan_exclusive_max((float)*out);", "Work-group"},
    {"", "*out = work_group_broadcast(*out, 7);", "Work-group"},
    {"", "*out = work_group_any(*out);", "Work-group"},
    {"", "uint own = 1, *either = *out ? &own : (uint *)out; out[1] = *either;", "generic pointer"},
    {"", "uint huge[1 << 20]; huge[out[0]] = 1; *out = huge[out[1]];", "private memory"},
};

int main(void) {
  for (size_t i = 0; i < COUNT(REFUSALS); i++) {
    const struct refusal *refusal = &REFUSALS[i];
    char source[512];
    snprintf(source, sizeof source, "%s\nkernel void k(global uint *out) { %s }", refusal->functions,
             refusal->body);
    cl_program program = try_build(source, "-cl-std=CL2.0");
    EXPECT(!program && strstr(build_log(), refusal->cause), "%s\nis not refused for \"%s\": %s",
           source, refusal->cause, program ? "it builds" : build_log());
  }
  // A megabyte of private memory is within the limit.
  unsigned out[] = {(1 << 18) - 1, (1 << 18) - 1};
  RUN(build_source("kernel void k(global uint *out) {\n"
                   "  uint large[1 << 18]; large[out[0]] = 7; *out = large[out[1]];\n"
                   "}"),
      "k", 1, 1, BUFFER(out));
  EXPECT(out[0] == 7, "after the refusals, a kernel gave %u", out[0]);
  return verdict();
}
