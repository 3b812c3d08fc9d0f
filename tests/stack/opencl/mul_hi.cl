// `out` has four rows: mul_hi and mad_hi of scalars, then of vectors.
#define KERNEL(T)                                                                                  \
  kernel void of_##T(global const T *a, global const T *b, global const T *c, global T *out) {     \
    size_t i = get_global_id(0), row = get_global_size(0);                                         \
    out[i] = mul_hi(a[i], b[i]);                                                                   \
    out[row + i] = mad_hi(a[i], b[i], c[i]);                                                       \
    if (i < row / 4) {                                                                             \
      T##4 x = vload4(i, a), y = vload4(i, b);                                                     \
      vstore4(mul_hi(x, y), i, out + 2 * row);                                                     \
      vstore4(mad_hi(x, y, vload4(i, c)), i, out + 3 * row);                                       \
    }                                                                                              \
  }

KERNEL(char)
KERNEL(uchar)
KERNEL(short)
KERNEL(ushort)
KERNEL(int)
KERNEL(uint)
KERNEL(long)
KERNEL(ulong)
