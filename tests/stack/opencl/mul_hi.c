// mul_hi and mad_hi, signed and unsigned, at every width. Usage: mul_hi mul_hi.cl

#include "../expect.h"
#include "host.h"

#include <string.h>

enum { ITEMS = 256, ROWS = 4 };

static const struct type {
  const char *kernel;
  int bytes, is_signed;
} TYPES[] = {
    {"of_char", 1, 1}, {"of_uchar", 1, 0}, {"of_short", 2, 1}, {"of_ushort", 2, 0},
    {"of_int", 4, 1},  {"of_uint", 4, 0},  {"of_long", 8, 1},  {"of_ulong", 8, 0},
};

// An element, widened as its type is.
static unsigned __int128 get(struct type type, const uint64_t *array, size_t i) {
  uint64_t value = 0;
  memcpy(&value, (const char *)array + i * type.bytes, type.bytes);
  unsigned __int128 sign = (unsigned __int128)type.is_signed << (8 * type.bytes - 1);
  return (value ^ sign) - sign;
}

static void check(cl_program program, struct type type) {
  static uint64_t a[ITEMS], b[ITEMS], c[ITEMS], out[ROWS * ITEMS];
  const int bits = 8 * type.bytes;
  const uint64_t top = 1ull << (bits - 1), mask = top | (top - 1);
  const uint64_t edges[] = {0, 1, 2, top - 1, top, top + 1, mask - 1, mask, 1ull << bits / 2};
  for (size_t i = 0; i < ITEMS; i++)
    a[i] = random_bits(), b[i] = random_bits(), c[i] = random_bits();
  for (size_t i = 0; i < COUNT(edges) * COUNT(edges); i++) {
    memcpy((char *)a + i * type.bytes, &edges[i / COUNT(edges)], type.bytes);
    memcpy((char *)b + i * type.bytes, &edges[i % COUNT(edges)], type.bytes);
  }
  RUN(program, type.kernel, ITEMS, 0, BUFFER(a), BUFFER(b), BUFFER(c), BUFFER(out));
  for (size_t row = 0; row < ROWS; row++) {
    for (size_t i = 0; i < ITEMS; i++) {
      unsigned __int128 x = get(type, a, i), y = get(type, b, i);
      uint64_t expected = ((x * y >> bits) + (row % 2 ? get(type, c, i) : 0)) & mask;
      uint64_t got = get(type, out, row * ITEMS + i) & mask;
      EXPECT(got == expected, "%s %s %s (%#lx, %#lx) is %#lx, not %#lx",
             row < 2 ? "scalar" : "vector", row % 2 ? "mad_hi" : "mul_hi", type.kernel,
             (uint64_t)x & mask, (uint64_t)y & mask, got, expected);
    }
  }
}

int main(int, char **argv) {
  cl_program program = build_file(argv[1]);
  for (size_t i = 0; i < COUNT(TYPES); i++)
    check(program, TYPES[i]);
  return verdict();
}
