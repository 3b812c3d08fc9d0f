#include "table.h"
#include <stdio.h>
#include <sum.h>

int main(void) {
  return printf("hello %d\n", scale(sum(FIRST, 1))) < 0;
}
