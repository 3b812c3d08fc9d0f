// The part of OpenCL C that the random kernels use, in plain C with clang's vectors.
#pragma once

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef uchar uchar4 __attribute__((ext_vector_type(4)));
typedef uint uint4 __attribute__((ext_vector_type(4)));

#define kernel
#define global
#define local
// Groups run one after another.
#define GROUP_VARIABLE static

// compare.c has these.
ulong get_local_id(uint dimension), get_local_size(uint dimension), get_group_id(uint dimension);
void barrier(int flags);
enum { CLK_LOCAL_MEM_FENCE };

#define get_global_id(dimension) (get_group_id(0) * get_local_size(0) + get_local_id(0))

#define as_uint4(vector) ((uint4)(vector))
#define convert_uint4(vector) __builtin_convertvector(vector, uint4)
#define convert_uchar4(vector) __builtin_convertvector(vector, uchar4)

static uint4 vload4(ulong at, const uint *from) {
  return (uint4){from[4 * at], from[4 * at + 1], from[4 * at + 2], from[4 * at + 3]};
}

static uint min(uint a, uint b) { return a < b ? a : b; }
static uint max(uint a, uint b) { return a > b ? a : b; }
static uint rotate(uint a, uint by) { return a << (by & 31) | a >> (-by & 31); }
static uint mul_hi(uint a, uint b) { return (ulong)a * b >> 32; }
static uint add_sat(uint a, uint b) { return a + min(b, ~a); }
static uint sub_sat(uint a, uint b) { return a - min(a, b); }
static uint hadd(uint a, uint b) { return ((ulong)a + b) >> 1; }
static uint popcount(uint a) { return __builtin_popcount(a); }
static uint clz(uint a) { return a ? __builtin_clz(a) : 32; }

// Work-items take turns only at barriers, so any function is atomic.
static uint atomic_xchg(uint *at, uint value) {
  uint old = *at;
  *at = value;
  return old;
}
static uint atomic_add(uint *at, uint value) { return atomic_xchg(at, *at + value); }
static uint atomic_xor(uint *at, uint value) { return atomic_xchg(at, *at ^ value); }
static uint atomic_max(uint *at, uint value) { return atomic_xchg(at, max(*at, value)); }
static uint atomic_cmpxchg(uint *at, uint old, uint value) {
  return atomic_xchg(at, *at == old ? value : *at);
}
