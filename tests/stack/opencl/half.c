// Half floats under divergent control flow and across barriers. Usage: half half.cl

#include "../expect.h"
#include "host.h"

#include <math.h>
#include <string.h>

typedef _Float16 half;

enum { PATTERNS = 1 << 16, ITEMS = 1024, GROUP = 16 };

static int same(float a, float b) {
  return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void loads_and_stores(cl_program program) {
  static half halves[PATTERNS], stored[PATTERNS];
  static float floats[PATTERNS];
  for (int i = 0; i < PATTERNS; i++)
    memcpy(&halves[i], &(uint16_t){i}, sizeof(half));
  RUN(program, "load", PATTERNS / 4, 0, BUFFER(halves), BUFFER(floats));
  for (int i = 0; i < PATTERNS; i++)
    EXPECT(same(floats[i], halves[i]), "the half %#06x loads as %a", i, floats[i]);

  // Quarters of the way to the next half, so that ties and both directions are rounded.
  for (int i = 0; i + 1 < PATTERNS; i++) {
    float low = halves[i], high = halves[i + 1];
    floats[i] = isfinite(high) ? low + (high - low) * (random_bits() % 4) / 4 : low;
  }
  RUN(program, "store", PATTERNS / 4, 0, BUFFER(floats), BUFFER(stored));
  for (int i = 0; i < PATTERNS; i++)
    EXPECT(same(stored[i], (half)floats[i]), "%a is stored as %a", floats[i], (float)stored[i]);
}

int main(int, char **argv) {
  cl_program program = build_file(argv[1]);
  loads_and_stores(program);

  // Multiples of 1/64, so that products need rounding but nothing is subnormal.
  static half a[ITEMS], b[ITEMS], result[ITEMS], held[ITEMS];
  static float wide[ITEMS];
  for (int i = 0; i < ITEMS; i++) {
    a[i] = floor(random_between(-2000, 2000)) / 64;
    b[i] = floor(random_between(-2000, 2000)) / 64;
  }
  RUN(program, "arithmetic", ITEMS, 0, BUFFER(a), BUFFER(b), BUFFER(result));
  for (int i = 0; i < ITEMS; i++) {
    half x = i % 3 == 0 ? a[i] * b[i] : a[i] < b[i] ? a[i] + b[i] : a[i] - b[i];
    for (int n = 0; n < i % 4; n++)
      x += b[i];
    EXPECT(result[i] == x, "arithmetic item %d gives %a, not %a", i, (float)result[i], (float)x);
  }

  RUN(program, "across_barriers", ITEMS, GROUP, BUFFER(a), BUFFER(b), BUFFER(wide));
  for (int i = 0; i < ITEMS; i++)
    held[i] = i % 2 ? a[i] * b[i] : a[i];
  for (int i = 0; i < ITEMS; i++) {
    half opposite = held[i ^ (GROUP - 1)];
    half x = held[i] < opposite ? held[i] + opposite : held[i];
    EXPECT(wide[i] == (float)x, "barrier item %d gives %a, not %a", i, wide[i], (float)x);
  }
  return verdict();
}
