// Kernels print vectors, and more than the driver's buffer holds. The check reads what is printed.

#include "../expect.h"
#include "host.h"

static const char SOURCE[] =
    "kernel void vectors(global int *one) {\n"
    "  printf(\"%v2hhd %v3hi %v2hld\\n\", (char2)(-*one, 2), (short3)(-300), (int2)(-70000));\n"
    "  printf(\"%v2ld %v2lx\\n\", (long2)(-*one, 1L << 40), (ulong2)(1L << 40));\n"
    "  printf(\"%v2hhu %#v2hx %.1v2hlf %.2f\\n\", (uchar2)(255), (ushort2)(65535), (float2)(-1.5f), 0.25f);\n"
    "}\n"
    // Each call takes 132 bytes of the buffer and prints nothing.
    "kernel void flood(global int *failures) {\n"
    "  for (int i = 0; i < 10000; i++) *failures -= printf(\"\", (long16)(0));\n"
    "}\n";

int main(void) {
  cl_program program = build_source(SOURCE);
  int one[] = {1}, failures[] = {0};
  RUN(program, "vectors", 1, 1, BUFFER(one));
  RUN(program, "flood", 1, 1, BUFFER(failures));
  EXPECT(failures[0] > 0, "%d calls found the buffer full", failures[0]);
  return verdict();
}
