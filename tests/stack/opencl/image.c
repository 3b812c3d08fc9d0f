// Images of half floats are read, sampled and written. Usage: image image.cl

#include "../expect.h"
#include "host.h"

enum { SIDE = 16, CHANNELS = 4 };

int main(int, char **argv) {
  static _Float16 in[SIDE][SIDE * CHANNELS], out[SIDE][SIDE * CHANNELS];
  // Small whole numbers, whose means are halves too.
  for (int y = 0; y < SIDE; y++)
    for (int i = 0; i < SIDE * CHANNELS; i++)
      in[y][i] = (int)random_between(-500, 500);
  RUN(build_file(argv[1]), "blend", SIDE * SIDE, 0, IMAGE(in), IMAGE(out));
  for (int y = 0; y < SIDE; y++) {
    for (int i = 0; i < SIDE * CHANNELS; i++) {
      float own = in[y][i], got = out[y][i];
      float expected = i / CHANNELS % 2 ? own : (own + in[y][i + CHANNELS]) / 2;
      EXPECT(got == expected, "pixel (%d, %d) has %g, not %g", i / CHANNELS, y, got, expected);
    }
  }
  return verdict();
}
