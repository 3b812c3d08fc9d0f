// Maths built-ins stay within the specification's error bounds, and give its results for zeros,
// infinities and NaNs. The C library's long double functions are the reference.
//
//   libm TYPE INPUTS [NAME...]    TYPE is float, double, or a vector of 2, 4, 8 or 16 of them;
//                                 with no NAME, every function of libm.h

#define _GNU_SOURCE
#include "libm.h"
#include "../expect.h"
#include "host.h"

#include <err.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef long double real;

static bool is_double;

// A reference sets this where the specification leaves the result open.
static bool is_open;

static real open_if(bool condition, real value) {
  is_open |= condition;
  return value;
}

static real within(real limit, real x, real value) { return open_if(fabsl(x) > limit, value); }

// Either of two zeros is the larger one.
static real either_zero(real value, real x, real y) { return open_if(x == 0 && y == 0, value); }

// The argument is reduced exactly, so that the zeros fall on whole numbers.
static real sin_pi(real x) {
  real turn = remainderl(x, 2);
  real folded = fabsl(turn) > 0.5 ? copysignl(1, turn) - turn : turn;
  return folded == 0 ? copysignl(0, x) : sinl(folded * M_PIl);
}

static real cos_pi(real x) { return sinl((0.5 - fabsl(remainderl(x, 2))) * M_PIl); }

static real next_after(real x, real y) {
  // The specification has this rule for a device that flushes subnormal floats.
  if (!is_double && x == 0 && fabsl(y) > 0)
    return copysignl(FLT_MIN, y);
  return either_zero(is_double ? nextafter(x, y) : nextafterf(x, y), x, y);
}

static real fraction(real x) {
  if (x == 0 || !isfinite(x))
    return isnan(x) ? x : copysignl(0, x);
  return fminl(x - floorl(x), next_after(1, 0));
}

// clang's OpenCL header has FP_ILOGB0 as INT_MIN, and FP_ILOGBNAN as INT_MAX.
static real integer_logb(real x) { return x == 0 ? INT_MIN : isfinite(x) ? logbl(x) : INT_MAX; }

static real gamma_sign(real x) {
  return open_if(!isfinite(x) || (x <= 0 && x == floorl(x)), x > 0 || sin_pi(x) > 0 ? 1 : -1);
}

static real power_of_positive(real x, real y) {
  bool has_no_limit = ((x == 0 || isinf(x)) && y == 0) || (x == 1 && isinf(y));
  return x < 0 || isnan(x) || isnan(y) || has_no_limit ? NAN : powl(fabsl(x), y);
}

// OpenCL's remquo gives seven bits of the quotient, and C's only three.
static real quotient_bits(real x, real y) {
  real low = fmodl(x, 128 * y);
  real quotient = (low - remainderl(low, y)) / y;
  return isnan(quotient) ? 0 : (int)quotient % 128;
}

static real root(real x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0))
    return NAN;
  return copysignl(powl(fabsl(x), 1.0L / n), n % 2 ? x : 1);
}

#define REFERENCE(name, call, exact, ...)                                                          \
  static real exact_##name(real x, real y, real z, int n) {                                        \
    (void)x, (void)y, (void)z, (void)n;                                                            \
    return exact;                                                                                  \
  }
FUNCTIONS(REFERENCE)

#define ENTRY(name, call, exact, ...) {#name, #call, exact_##name, {__VA_ARGS__}},
static const struct function {
  const char *name, *call;
  real (*exact)(real x, real y, real z, int n);
  double ulps[2];
} TABLE[] = {FUNCTIONS(ENTRY)};

static real rounded(real value) { return is_double ? (double)value : (float)value; }

static real special(size_t index) {
  const real tiny = is_double ? DBL_TRUE_MIN : FLT_TRUE_MIN, least = is_double ? DBL_MIN : FLT_MIN;
  const real most = is_double ? DBL_MAX : FLT_MAX, whole = is_double ? 0x1p52 : 0x1p23;
  // tgamma(-34.1) and erfc(7.98) are where libclc's own versions are far out.
  const real values[] = {0,    1,    INFINITY,  NAN,  0.5,  2,    3, 2.5, tiny, least - tiny, least,
                         most, whole + 1, whole - 0.5, 34.1, 7.98};
  return rounded(index % 2 ? -values[index / 2] : values[index / 2]);
}
enum { SPECIALS = 32 };

static real random_argument(void) {
  static const double RANGES[] = {1, 4, 12, 45, 180, 1100};
  const int lowest = is_double ? -1074 : -149, highest = is_double ? 1024 : 128;
  const real sign = random_bits() % 2 ? 1 : -1, mantissa = random_between(1, 2) * sign;
  const real near = ldexpl(mantissa, -(int)(random_bits() % (is_double ? 54 : 25)));
  const double range = RANGES[random_bits() % COUNT(RANGES)];
  switch (random_bits() % 8) {
  case 0:
  case 1:
    return rounded(ldexpl(mantissa, lowest + (int)(random_bits() % (highest - lowest))));
  case 2:
    return rounded(ldexpl(mantissa, (int)(random_bits() % 80) - 40));
  case 3: // Beside a multiple of a half, where poles and zeros lie.
    return rounded(rint(random_between(-range, range) * 2) / 2 + near);
  case 4:
    return rint(random_between(-range, range) * 2) / 2;
  default:
    return rounded(random_between(-range, range));
  }
}

static int random_integer(void) {
  static const int RANGES[] = {3, 3, 40, 40, 300, 2200}, ENDS[] = {INT_MIN, INT_MAX};
  const int range = RANGES[random_bits() % COUNT(RANGES)];
  return random_bits() % 32 ? (int)(random_bits() % (2 * range + 1)) - range : ENDS[random_bits() % 2];
}

static real error_in_ulps(real result, real exact) {
  if (isnan(result) || isnan(exact))
    return isnan(result) && isnan(exact) ? 0 : INFINITY;
  if (result == rounded(exact) && (isinf(result) || exact == 0))
    return !signbit(result) == !signbit(exact) ? 0 : INFINITY;
  const int digits = is_double ? DBL_MANT_DIG : FLT_MANT_DIG;
  const int lowest = (is_double ? DBL_MIN_EXP : FLT_MIN_EXP) - 1;
  // An early overflow counts as the power of two that follows the largest number.
  if (isinf(result))
    result = copysignl(ldexpl(1, is_double ? DBL_MAX_EXP : FLT_MAX_EXP), result);
  return fabsl(result - exact) / exp2l(fmaxl(logbl(exact), lowest) - (digits - 1));
}

// The device has no CL_FP_DENORM for float, so it may take a subnormal one for a zero of either sign.
static bool may_flush(real value) { return !is_double && value != 0 && fabsl(value) < FLT_MIN; }

static bool is_right(const struct function *function, real result, const real arguments[3], int n) {
  is_open = false;
  real exact = function->exact(arguments[0], arguments[1], arguments[2], n);
  if (is_open || error_in_ulps(result, exact) <= function->ulps[is_double] ||
      (may_flush(exact) && result == 0))
    return true;
  for (int a = 0; a < 3; a++) {
    if (may_flush(arguments[a]) && exact == 0 && result == 0)
      return true;
    for (int sign = -1; sign <= 1 && may_flush(arguments[a]); sign += 2) {
      real flushed[3] = {arguments[0], arguments[1], arguments[2]};
      flushed[a] = copysignl(0, sign);
      if (is_right(function, result, flushed, n))
        return true;
    }
  }
  return false;
}

// One kernel, in which each function fills one row of `out`.
static char *source(const char *type, const char *width, const struct function *const *chosen,
                    size_t items) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fprintf(out,
          "typedef %s T;\ntypedef int%s I;\n"
          "#define to_T convert_%s\n#define as_U as_%s%s\n"
          "kernel void libm(global const T *xyz, global const I *ns, global T *out) {\n"
          "  size_t at = get_global_id(0), row = %zu;\n"
          "  T x = xyz[at], y = xyz[row + at], z = xyz[2 * row + at], t;\n"
          "  I n = ns[at], i;\n",
          type, width, type, is_double ? "ulong" : "uint", width, items);
  for (; *chosen; chosen++)
    fprintf(out, "  out[at] = %s, at += row;\n", (*chosen)->call);
  fputs("}\n", out);
  fclose(out);
  return text;
}

static real load(const void *array, size_t at) {
  return is_double ? ((const double *)array)[at] : ((const float *)array)[at];
}

static void store(void *array, size_t at, real value) {
  if (is_double)
    ((double *)array)[at] = value;
  else
    ((float *)array)[at] = value;
}

static size_t choose(const struct function **chosen, char *const *names) {
  size_t count = 0;
  for (size_t f = 0; f < COUNT(TABLE) && !*names; f++)
    if (TABLE[f].ulps[is_double] >= 0)
      chosen[count++] = &TABLE[f];
  for (; *names && count < COUNT(TABLE); names++) {
    size_t f = 0;
    while (strcmp(TABLE[f].name, *names))
      if (++f == COUNT(TABLE))
        errx(2, "libm.h has no function %s", *names);
    chosen[count++] = &TABLE[f];
  }
  return count;
}

int main(int count, char **argv) {
  const size_t inputs = count > 2 ? strtoul(argv[2], NULL, 10) : 0;
  if (!inputs || inputs % 16)
    errx(2, "usage: libm TYPE INPUTS [NAME...], where 16 divides INPUTS");
  is_double = argv[1][0] == 'd';
  const char *width = argv[1] + strcspn(argv[1], "123456789");
  const size_t items = inputs / (*width ? atoi(width) : 1), size = is_double ? 8 : 4;
  const struct function *chosen[COUNT(TABLE) + 1] = {0};
  const size_t rows = choose(chosen, argv + 3);

  void *xyz = calloc(3 * inputs, size), *out = calloc(rows * inputs, size);
  int *ns = calloc(inputs, sizeof *ns);
  if (!xyz || !out || !ns)
    err(1, "calloc");
  // Up to half of the inputs are pairs of special values, and 2,048 inputs hold all such pairs.
  for (size_t i = 0; i < inputs; i++) {
    const bool is_special = i < inputs / 2 && i < SPECIALS * SPECIALS;
    store(xyz, i, is_special ? special(i % SPECIALS) : random_argument());
    store(xyz, inputs + i, is_special ? special(i / SPECIALS) : random_argument());
    store(xyz, 2 * inputs + i, random_argument());
    ns[i] = random_integer();
  }
  RUN(build_source(source(argv[1], width, chosen, items)), "libm", items, 0,
      {xyz, 3 * inputs * size, 0}, {ns, inputs * sizeof *ns, 0}, {out, rows * inputs * size, 0});

  for (size_t f = 0; f < rows; f++) {
    size_t failures = 0;
    for (size_t i = 0; i < inputs; i++) {
      const real in[3] = {load(xyz, i), load(xyz, inputs + i), load(xyz, 2 * inputs + i)};
      const real result = load(out, f * inputs + i);
      checked++;
      if (is_right(chosen[f], result, in, ns[i]) || (wrong++, failures++ >= 3))
        continue;
      const real exact = chosen[f]->exact(in[0], in[1], in[2], ns[i]);
      printf("wrong: %s with x = %.17Lg, y = %.17Lg, n = %d is %.17Lg, not %.17Lg: %.3Lg ulp\n",
             chosen[f]->call, in[0], in[1], ns[i], result, exact, error_in_ulps(result, exact));
    }
    if (failures)
      printf("%s: %zu outside its bound of %g ulp\n", chosen[f]->name, failures,
             chosen[f]->ulps[is_double]);
  }
  free(xyz), free(out), free(ns);
  return verdict();
}
