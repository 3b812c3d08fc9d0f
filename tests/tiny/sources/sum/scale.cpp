#include "include/sum.h"

int scale(int a) {
  return a * SUM_SCALE;
}
