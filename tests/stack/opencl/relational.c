// Relational built-ins give 1 for a scalar and -1 in a vector's lane.
// Usage: relational relational.cl|relational.spv

#include "../expect.h"
#include "host.h"

#include <math.h>

static const char *const NAMES[] = {
    "isequal",   "isnotequal",  "isgreater", "isgreaterequal", "isless", "islessequal",
    "islessgreater", "isordered", "isunordered", "isfinite", "isinf", "isnan", "isnormal",
    "signbit",
};
// Each is also a half.
static const float VALUES[] = {0, -0.0f, 1, -1, 1.5, 0x1p-14, 65504, INFINITY, -INFINITY, NAN};

enum { ITEMS = COUNT(VALUES) * COUNT(VALUES), MASKS = 256 };

static float a[ITEMS], b[ITEMS];

static void compare(cl_program program, const char *kernel, struct buffer left, struct buffer right) {
  int scalars[COUNT(NAMES)][ITEMS] = {0}, vectors[COUNT(NAMES)][ITEMS] = {0};
  RUN(program, kernel, ITEMS, 0, left, right, BUFFER(scalars), BUFFER(vectors));
  for (int i = 0; i < ITEMS; i++) {
    const float x = a[i], y = b[i];
    const _Bool truths[COUNT(NAMES)] = {
        x == y, x != y, x > y, x >= y, x < y, x <= y, x < y || x > y, !isunordered(x, y),
        isunordered(x, y), isfinite(x), isinf(x), isnan(x), isnormal(x), signbit(x),
    };
    for (size_t f = 0; f < COUNT(NAMES); f++) {
      EXPECT(scalars[f][i] == truths[f], "scalar %s %s (%g, %g) is %d", NAMES[f], kernel, x, y,
             scalars[f][i]);
      EXPECT(vectors[f][i] == -truths[f], "vector %s %s (%g, %g) is %d", NAMES[f], kernel, x, y,
             vectors[f][i]);
    }
  }
}

static void choose(cl_program program) {
  static const int LANES[] = {0, 6, -1, INT32_MIN};
  static int masks[MASKS][4], out[MASKS][3][4];
  for (int i = 0; i < MASKS; i++)
    for (int lane = 0; lane < 4; lane++)
      masks[i][lane] = LANES[i >> 2 * lane & 3];
  RUN(program, "choose", MASKS, 0, BUFFER(masks), BUFFER(out));
  for (int i = 0; i < MASKS; i++) {
    const int *m = masks[i];
    EXPECT(out[i][0][0] == ((m[0] | m[1] | m[2] | m[3]) < 0), "any of mask %d", i);
    EXPECT(out[i][0][1] == ((m[0] & m[1] & m[2] & m[3]) < 0), "all of mask %d", i);
    EXPECT(out[i][0][2] == (m[0] < 0), "scalar any(%d)", m[0]);
    EXPECT(out[i][0][3] == (m[0] ? 9 : 5), "scalar select by %d", m[0]);
    for (int lane = 0; lane < 4; lane++) {
      EXPECT(out[i][1][lane] == (m[lane] < 0 ? 9 : 5), "vector select by %d", m[lane]);
      EXPECT(out[i][2][lane] == ((5 & ~m[lane]) | (9 & m[lane])), "bitselect by %d", m[lane]);
    }
  }
}

int main(int, char **argv) {
  cl_program program = build_file(argv[1]);
  static _Float16 half_a[ITEMS], half_b[ITEMS];
  for (int i = 0; i < ITEMS; i++) {
    half_a[i] = a[i] = VALUES[i / COUNT(VALUES)];
    half_b[i] = b[i] = VALUES[i % COUNT(VALUES)];
  }
  compare(program, "of_float", (struct buffer)BUFFER(a), (struct buffer)BUFFER(b));
  compare(program, "of_half", (struct buffer)BUFFER(half_a), (struct buffer)BUFFER(half_b));
  choose(program);
  return verdict();
}
