// Compares the functions of kernels.ispc with the same sums in C.

#include "../expect.h"

#include <math.h>

// Not a multiple of any gang size, so the last gang is partly masked.
enum { ITEMS = 1001 };

void collatz(int count, int *steps);
void waves(int count, const float *x, const _Float16 *scale, float *out);
int64_t gather_sum(int count, const int *values);

int main(void) {
  static int steps[ITEMS + 1];
  static float x[ITEMS], out[ITEMS];
  static _Float16 scale[ITEMS];
  for (int i = 0; i < ITEMS; i++)
    x[i] = random_between(-3, 3), scale[i] = random_between(0.5, 2);
  collatz(ITEMS, steps);
  waves(ITEMS, x, scale, out);

  int64_t sum = 0;
  for (int i = 0; i < ITEMS; i++) {
    int taken = 0;
    for (int n = i + 1; n != 1; taken++)
      n = n % 2 ? 3 * n + 1 : n / 2;
    EXPECT(steps[i] == taken, "%d reaches 1 in %d steps, not %d", i + 1, taken, steps[i]);
    double wave = sin(x[i]) * (double)scale[i] + sqrt(exp(x[i]));
    EXPECT(fabs(out[i] - wave) < 1e-5, "the wave at %a is %a, not %a", x[i], wave, out[i]);
    sum += (int64_t)steps[steps[i]] * i;
  }
  EXPECT(!steps[ITEMS], "a masked lane wrote %d past the end", steps[ITEMS]);
  EXPECT(gather_sum(ITEMS, steps) == sum, "the gathered sum is not %ld", sum);
  return verdict();
}
