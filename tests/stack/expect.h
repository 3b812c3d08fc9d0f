// Counts right and wrong answers, and makes repeatable inputs.
#pragma once

#include <stdint.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static unsigned long checked, wrong;

// The first few wrong answers are printed.
#define EXPECT(right, format, ...)                                                                 \
  do {                                                                                             \
    checked++;                                                                                     \
    if (!(right) && wrong++ < 20)                                                                  \
      printf("wrong: " format "\n", __VA_ARGS__);                                                  \
  } while (0)

// The program's exit status.
static inline int verdict(void) {
  printf("%lu answers, %lu wrong\n", checked, wrong);
  return wrong || !checked;
}

// Marsaglia's xorshift.
static inline uint64_t random_bits(void) {
  static uint64_t state = 88172645463325252u;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static inline double random_between(double low, double high) {
  return low + (high - low) * (double)(random_bits() >> 11) * 0x1p-53;
}
