// Linked into one of ispc's tests of `print`, which prints some lines and then what they should be.
// The program fails unless the two halves of its output are the same.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *text;
static size_t size;

static void compare(void) {
  fflush(stdout);
  fputs(text, stderr);
  if (size == 0 || size % 2 || memcmp(text, text + size / 2, size / 2))
    _exit(1);
}

__attribute__((constructor)) static void capture(void) {
  stdout = open_memstream(&text, &size);
  atexit(compare);
}
