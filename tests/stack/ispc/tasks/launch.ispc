task void mark(uniform int runs[]) {
  uniform int index = taskIndex0 + taskCount0 * (taskIndex1 + taskCount1 * taskIndex2);
  if (index == taskIndex && threadIndex < threadCount)
    atomic_add_global(&runs[index], 1);
}

// Adds 1 to each of `x * y * z` counters, from a task of its own.
export void mark_grid(uniform int x, uniform int y, uniform int z, uniform int runs[]) {
  launch[x, y, z] mark(runs);
}

// More tasks wait for others than there are threads.
task void fibonacci_task(uniform int n, uniform int *uniform result) {
  uniform int parts[2] = {n, 0};
  if (n > 1) {
    launch fibonacci_task(n - 1, &parts[0]);
    launch fibonacci_task(n - 2, &parts[1]);
    sync;
  }
  *result = parts[0] + parts[1];
}

export uniform int fibonacci(uniform int n) {
  uniform int result;
  launch fibonacci_task(n, &result);
  sync;
  return result;
}
