// A loop that each lane leaves at another time.
export void collatz(uniform int count, uniform int steps[]) {
  foreach (i = 0 ... count) {
    int taken = 0;
    for (int n = i + 1; n != 1; taken++)
      n = n & 1 ? 3 * n + 1 : n >> 1;
    steps[i] = taken;
  }
}

// The standard library's maths and half floats.
export void waves(uniform int count, const uniform float x[], const uniform unsigned int16 scale[],
                  uniform float out[]) {
  foreach (i = 0 ... count)
    out[i] = sin(x[i]) * half_to_float(scale[i]) + sqrt(exp(x[i]));
}

// A gather, and a sum across the lanes.
export uniform int64 gather_sum(uniform int count, const uniform int values[]) {
  int64 sum = 0;
  foreach (i = 0 ... count) {
#pragma ignore warning(perf)
    sum += (int64)values[values[i]] * i;
  }
  return reduce_add(sum);
}
