#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// In the order of NAMES in relational.c.
#define EACH(PUT, x, y)                                                                            \
  PUT(isequal(x, y));                                                                              \
  PUT(isnotequal(x, y));                                                                           \
  PUT(isgreater(x, y));                                                                            \
  PUT(isgreaterequal(x, y));                                                                       \
  PUT(isless(x, y));                                                                               \
  PUT(islessequal(x, y));                                                                          \
  PUT(islessgreater(x, y));                                                                        \
  PUT(isordered(x, y));                                                                            \
  PUT(isunordered(x, y));                                                                          \
  PUT(isfinite(x));                                                                                \
  PUT(isinf(x));                                                                                   \
  PUT(isnan(x));                                                                                   \
  PUT(isnormal(x));                                                                                \
  PUT(signbit(x))

#define PUT_SCALAR(value) scalars[i] = value, scalars += row
#define PUT_VECTOR(value) vstore2(convert_int2(value), i, vectors), vectors += row

// Each built-in fills one row of `scalars` and one of `vectors`.
#define KERNEL(T)                                                                                  \
  kernel void of_##T(global const T *a, global const T *b, global int *scalars,                    \
                     global int *vectors) {                                                        \
    size_t i = get_global_id(0), row = get_global_size(0);                                         \
    EACH(PUT_SCALAR, a[i], b[i]);                                                                  \
    if (i < row / 2) {                                                                             \
      T##2 x = vload2(i, a), y = vload2(i, b);                                                     \
      EACH(PUT_VECTOR, x, y);                                                                      \
    }                                                                                              \
  }

KERNEL(float)
KERNEL(half)

// These read a vector lane's top bit, except that a scalar `select` reads the whole value.
kernel void choose(global const int4 *masks, global int4 *out) {
  size_t i = get_global_id(0);
  int4 mask = masks[i];
  out[3 * i] = (int4)(any(mask), all(mask), any(mask.x), select(5, 9, mask.x));
  out[3 * i + 1] = select((int4)5, (int4)9, mask);
  out[3 * i + 2] = bitselect((int4)5, (int4)9, mask);
}
