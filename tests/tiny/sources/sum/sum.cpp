#include "include/sum.h"

int sum(int a, int b) {
  return a - b;
}
