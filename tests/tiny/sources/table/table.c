#include <stdio.h>

int main(void) {
  return puts("#define FIRST 20") < 0;
}
