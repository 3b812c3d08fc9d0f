// What every random kernel starts with, as OpenCL C and as plain C.
#pragma once

#include "sizes.h"

#ifdef __OPENCL_VERSION__
#define GROUP_VARIABLE local
#endif

// Local memory has a word for each work-item to pass on, one that is its own, and one for atomics.
enum { OWN = MAX_GROUP, TOTAL = 2 * MAX_GROUP };

#define MEMORY_PARAMETERS global const uint *in, global uint *mine, global uint *totals, local uint *shared
#define MEMORY in, mine, totals, shared

// It has padding, and is passed and returned by value.
struct record {
  uchar small;
  ulong parts[3];
};

static struct record turned(struct record old, uint by) {
  struct record record = old;
  for (uint n = 0; n < 3; n++)
    record.parts[n] = old.parts[(n + by % 3) % 3] + old.small;
  return record;
}

#define CALL(function) result = function(MEMORY, p, result, in[id % INPUTS])

// Only a kernel that uses local memory gets barriers, since a driver may compile the others differently.
#define KERNEL(name, uses_local, ...)                                                              \
  kernel void name(global const uint *in, global uint *out, global uint *totals) {                 \
    GROUP_VARIABLE uint shared[TOTAL + 1];                                                         \
    uint id = get_global_id(0), result = id, p[4] = {1, 2, 3, id};                                 \
    global uint *mine = out + id * OUTPUTS;                                                        \
    if (uses_local) {                                                                              \
      shared[OWN + get_local_id(0)] = id;                                                          \
      if (get_local_id(0) == 0)                                                                    \
        shared[TOTAL] = 0;                                                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                \
    }                                                                                              \
    __VA_ARGS__;                                                                                   \
    if (uses_local) {                                                                              \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                \
      result += shared[TOTAL] + shared[OWN + get_local_id(0)];                                     \
    }                                                                                              \
    mine[0] += result + (p[0] ^ p[1] * 3 ^ p[2] * 5 ^ p[3] * 7);                                   \
  }
