#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define GROUP 16

// Neighbouring work-items take different branches in every kernel.

kernel void load(global const half *in, global float *out) {
  size_t i = get_global_id(0);
  if (i % 3 == 0) {
    vstore4(vload_half4(i, in), i, out);
  } else {
    for (size_t lane = 4 * i; lane < 4 * i + 4; lane++)
      out[lane] = i % 3 == 1 ? vload_half(lane, in) : (float)in[lane];
  }
}

kernel void store(global const float *in, global half *out) {
  size_t i = get_global_id(0);
  if (i % 3 == 0) {
    vstore_half4(vload4(i, in), i, out);
  } else {
    for (size_t lane = 4 * i; lane < 4 * i + 4; lane++) {
      if (i % 3 == 1)
        vstore_half(in[lane], lane, out);
      else
        out[lane] = (half)in[lane];
    }
  }
}

kernel void arithmetic(global const half *a, global const half *b, global half *out) {
  size_t i = get_global_id(0);
  half x = a[i], y = b[i];
  if (i % 3 == 0)
    x *= y;
  else if (x < y)
    x += y;
  else
    x -= y;
  for (size_t n = 0; n < i % 4; n++)
    x += y;
  out[i] = x;
}

// `held` lives across both barriers, and is widened after them.
kernel void across_barriers(global const half *a, global const half *b, global float *out) {
  local half tile[GROUP];
  size_t i = get_global_id(0), own = get_local_id(0);
  half held = a[i];
  if (own % 2)
    held *= b[i];
  tile[own] = held;
  barrier(CLK_LOCAL_MEM_FENCE);
  half opposite = tile[GROUP - 1 - own];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (held < opposite)
    held += opposite;
  out[i] = held;
}
