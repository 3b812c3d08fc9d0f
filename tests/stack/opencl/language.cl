// Kernels that a driver once got wrong, or crashed on. language.c has the right results.

#define KERNEL(name) kernel void name(global uint *out)
#define ID ((uint)get_global_id(0))

#define TEN(each, tens)                                                                            \
  each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4)                            \
  each(tens##5) each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define LOW_FIFTY(each) TEN(each, ) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4)
#define HIGH_FIFTY(each) TEN(each, 5) TEN(each, 6) TEN(each, 7) TEN(each, 8) TEN(each, 9)
#define HUNDRED(each) LOW_FIFTY(each) HIGH_FIFTY(each)

// Gives x, in too many steps for a driver to inline a function that has it for being short.
#define SLOWLY(x) ({ uint sum = 0; for (uint step = 0; step < x; step++) sum += step < 999; sum; })

// Only OpenCL C 2.0 has generic pointers here, and only 3.0 has subgroups.
#if __OPENCL_C_VERSION__ == 200
static uint through(const uint *generic_pointer, uint x) { return SLOWLY(x) + *generic_pointer; }
KERNEL(generic_pointers) {
  uint own = 7;
  out[ID] = 100;
  out[ID] = through(&own, ID) + through(out + ID, ID);
}
#else

// Stores cannot become a choice between values, so each case is a nested condition.
#define STORE_CASE(n) case n: out[ID] += n * n; break;
KERNEL(long_switch) { switch (ID) { HUNDRED(STORE_CASE) } }

#define RETURN_CASE(n) case n: return n * n;
static uint high_square(uint x) { switch (x) { HIGH_FIFTY(RETURN_CASE) } return 0; }
static uint square(uint x) { switch (x) { LOW_FIFTY(RETURN_CASE) } return high_square(x); }
KERNEL(switch_in_callee) { out[ID] = square(ID); }

// Only the loop whose number is the work-item's id runs twice.
#define LOOP(n) for (uint turn = id != n; turn < 2; turn++)
KERNEL(deep_loops) { uint id = ID, runs = 0; HUNDRED(LOOP) runs++; out[id] = runs; }

#define PARAMETER(n) , uint a##n
#define ARGUMENT(n) , n * ID
#define TERM(n) + a##n
static uint sum(uint x LOW_FIFTY(PARAMETER)) { return SLOWLY(x) LOW_FIFTY(TERM); }
KERNEL(many_parameters) { out[ID] = sum(ID LOW_FIFTY(ARGUMENT)) + sum(1 LOW_FIFTY(ARGUMENT)); }

static uint neighbour(local uint *shared, uint value);
KERNEL(late_barrier) {
  local uint shared[GROUP];
  out[ID] = neighbour(shared, ID) + neighbour(shared, 2 * ID);
}
static void publish(local uint *shared, uint value) {
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
}
static uint neighbour(local uint *shared, uint value) {
  publish(shared, SLOWLY(value));
  return shared[GROUP - 1 - get_local_id(0)];
}

// The first subgroup passes no barrier, and so ends before the others.
static uint subgroup(uint x) { return SLOWLY(x) + get_sub_group_id() - x; }
KERNEL(subgroup_barrier) {
  for (uint turn = 0; turn < subgroup(ID) + subgroup(ID + 1); turn++)
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
  out[ID] = ID;
}

// There are 2^32 paths of calls to the first of these functions.
#define TWICE(name, callee) static uint name(uint x) { return x > 999 ? callee(x) + callee(x / 2) : x; }
#define FOUR(name, callee) TWICE(name##a, callee) TWICE(name##b, name##a) TWICE(name##c, name##b) TWICE(name, name##c)
#define SIXTEEN(name, callee) FOUR(name##p, callee) FOUR(name##q, name##p) FOUR(name##r, name##q) FOUR(name, name##r)
SIXTEEN(middle, abs) SIXTEEN(top, middle)
KERNEL(many_paths) { out[ID] = top(ID); }

KERNEL(rounding_integers) {
  int x = 10 * ID - 200;
  out[ID] = convert_uchar_sat_rte(x) + convert_char4_sat_rtz((int4)x).z + convert_long_rtp(x);
}

// 1,021 bytes are no whole number of the pieces in which a driver copies.
struct large { uchar bytes[1021]; };
KERNEL(large_copy) {
  struct large first = {{0}}, second;
  first.bytes[1020 - ID] = ID;
  second = first;
  first.bytes[1020 - ID]++;
  out[ID] = second.bytes[1020 - ID] + first.bytes[1020 - ID] + second.bytes[ID * 7];
}

KERNEL(options) { out[ID] = N; }
#endif
