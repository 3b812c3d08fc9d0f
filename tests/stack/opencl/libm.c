// Maths built-ins stay within the single-precision bounds of the OpenCL C specification's
// "Relative Error as ULPs". The C library's double-precision functions are the reference.

#define _GNU_SOURCE
#include "../expect.h"
#include "host.h"

#include <math.h>

enum { ITEMS = 512 };

static double rsqrt_of(double x) { return 1 / sqrt(x); }

// Every argument's magnitude lies between 2^low and 2^high.
static const struct function {
  const char *name;
  double ulps, low, high;
  enum { POSITIVE, ANY_SIGN } sign;
  double (*unary)(double), (*binary)(double, double);
} FUNCTIONS[] = {
    {"sin", 4, -10, 40, ANY_SIGN, sin, NULL},      {"cos", 4, -10, 40, ANY_SIGN, cos, NULL},
    {"tan", 5, -10, 40, ANY_SIGN, tan, NULL},      {"asin", 4, -10, 0, ANY_SIGN, asin, NULL},
    {"acos", 4, -10, 0, ANY_SIGN, acos, NULL},     {"atan2", 6, -10, 10, ANY_SIGN, NULL, atan2},
    {"tanh", 5, -10, 4, ANY_SIGN, tanh, NULL},     {"exp", 3, -10, 6, ANY_SIGN, exp, NULL},
    {"exp2", 3, -10, 6, ANY_SIGN, exp2, NULL},     {"log", 3, -40, 40, POSITIVE, log, NULL},
    {"log2", 3, -40, 40, POSITIVE, log2, NULL},    {"pow", 16, -4, 4, POSITIVE, NULL, pow},
    {"sqrt", 3, -40, 40, POSITIVE, sqrt, NULL},    {"rsqrt", 2, -40, 40, POSITIVE, rsqrt_of, NULL},
    {"cbrt", 2, -40, 40, ANY_SIGN, cbrt, NULL},    {"hypot", 4, -20, 20, ANY_SIGN, NULL, hypot},
    {"fmod", 0, -10, 10, ANY_SIGN, NULL, fmod},
};

// One kernel, in which each function fills one row.
static char *source(void) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fputs("kernel void libm(global const float *x, global const float *y, global float *out) {\n"
        "  size_t i = get_global_id(0);\n",
        out);
  for (size_t f = 0; f < COUNT(FUNCTIONS); f++)
    fprintf(out, "  out[i] = %s(x[i]%s), i += %d;\n", FUNCTIONS[f].name,
            FUNCTIONS[f].binary ? ", y[i]" : "", ITEMS);
  fputs("}\n", out);
  fclose(out);
  return text;
}

static float argument(const struct function *function) {
  double magnitude = exp2(random_between(function->low, function->high));
  return function->sign == ANY_SIGN && random_bits() % 2 ? -magnitude : magnitude;
}

int main(void) {
  static float x[COUNT(FUNCTIONS)][ITEMS], y[COUNT(FUNCTIONS)][ITEMS], out[COUNT(FUNCTIONS)][ITEMS];
  for (size_t f = 0; f < COUNT(FUNCTIONS); f++)
    for (int i = 0; i < ITEMS; i++)
      x[f][i] = argument(&FUNCTIONS[f]), y[f][i] = argument(&FUNCTIONS[f]);
  RUN(build_source(source()), "libm", ITEMS, 0, BUFFER(x), BUFFER(y), BUFFER(out));
  for (size_t f = 0; f < COUNT(FUNCTIONS); f++) {
    const struct function *function = &FUNCTIONS[f];
    for (int i = 0; i < ITEMS; i++) {
      double exact = function->unary ? function->unary(x[f][i]) : function->binary(x[f][i], y[f][i]);
      double error = out[f][i] == exact ? 0 : fabs(out[f][i] - exact) / exp2(logb(exact) - 23);
      EXPECT(error <= function->ulps, "%s of %a (and %a) is %a, off by %.1f ulp; the bound is %g",
             function->name, x[f][i], y[f][i], out[f][i], error, function->ulps);
    }
  }
  return verdict();
}
