// Each task of a launch runs once, also in a task and in a forked child.

#include "launch_ispc.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { X = 7, Y = 5, Z = 3 };

static int fail(const char *what) {
  puts(what);
  return 1;
}

int main(void) {
  static int runs[X * Y * Z + 1];
  mark_grid(X, Y, Z, runs);
  mark_grid(0, Y, Z, runs);
  for (int i = 0; i <= X * Y * Z; i++)
    if (runs[i] != (i < X * Y * Z))
      return fail("a task of the grid did not run exactly once");
  if (fibonacci(15) != 610)
    return fail("nested tasks gave a wrong sum");

  int status;
  if (!fork())
    _exit(fibonacci(10));
  if (wait(&status) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) != 55)
    return fail("tasks in a forked child gave a wrong sum");
  return 0;
}
