// Every maths and common built-in that has an error bound, from the OpenCL C specification's tables
// "ULP values for built-in math functions". It gives none for mad, lgamma and native_*.
//
// A row is: the name; the call in OpenCL C; the exact value in C, on long doubles; the bound in ulp
// for float, and for double. Half an ulp means correctly rounded, and a negative bound that the type
// lacks the function. x, y and z are floating arguments, n is an integer one, and t and i take a
// second result. T is the type under test, which may be a vector, and `to_T` converts to it.

// clang-format off
#define FUNCTIONS(ROW)                                                                             \
  ROW(add,         x + y,                    x + y,                              0.5, 0.5)         \
  ROW(subtract,    x - y,                    x - y,                              0.5, 0.5)         \
  ROW(multiply,    x * y,                    x * y,                              0.5, 0.5)         \
  ROW(divide,      x / y,                    x / y,                              2.5, 0.5)         \
  ROW(reciprocal,  1 / x,                    1 / x,                              2.5, 0.5)         \
  ROW(acos,        acos(x),                  acosl(x),                           4,   4)           \
  ROW(acosh,       acosh(x),                 acoshl(x),                          4,   4)           \
  ROW(acospi,      acospi(x),                acosl(x) / M_PIl,                   5,   5)           \
  ROW(asin,        asin(x),                  asinl(x),                           4,   4)           \
  ROW(asinh,       asinh(x),                 asinhl(x),                          4,   4)           \
  ROW(asinpi,      asinpi(x),                asinl(x) / M_PIl,                   5,   5)           \
  ROW(atan,        atan(x),                  atanl(x),                           5,   5)           \
  ROW(atan2,       atan2(x, y),              atan2l(x, y),                       6,   6)           \
  ROW(atan2pi,     atan2pi(x, y),            atan2l(x, y) / M_PIl,               6,   6)           \
  ROW(atanh,       atanh(x),                 atanhl(x),                          5,   5)           \
  ROW(atanpi,      atanpi(x),                atanl(x) / M_PIl,                   5,   5)           \
  ROW(cbrt,        cbrt(x),                  cbrtl(x),                           2,   2)           \
  ROW(ceil,        ceil(x),                  ceill(x),                           0,   0)           \
  ROW(clamp,       clamp(x, (T)-1, (T)2),    fminl(fmaxl(x, -1), 2),             0,   0)           \
  ROW(copysign,    copysign(x, y),           copysignl(x, y),                    0,   0)           \
  ROW(cos,         cos(x),                   cosl(x),                            4,   4)           \
  ROW(cosh,        cosh(x),                  coshl(x),                           4,   4)           \
  ROW(cospi,       cospi(x),                 cos_pi(x),                          4,   4)           \
  ROW(degrees,     degrees(x),               x * 180 / M_PIl,                    2,   2)           \
  ROW(erf,         erf(x),                   erfl(x),                            16,  16)          \
  ROW(erfc,        erfc(x),                  erfcl(x),                           16,  16)          \
  ROW(exp,         exp(x),                   expl(x),                            3,   3)           \
  ROW(exp10,       exp10(x),                 exp10l(x),                          3,   3)           \
  ROW(exp2,        exp2(x),                  exp2l(x),                           3,   3)           \
  ROW(expm1,       expm1(x),                 expm1l(x),                          3,   3)           \
  ROW(fabs,        fabs(x),                  fabsl(x),                           0,   0)           \
  ROW(fdim,        fdim(x, y),               fdiml(x, y),                        0.5, 0.5)         \
  ROW(floor,       floor(x),                 floorl(x),                          0,   0)           \
  ROW(fma,         fma(x, y, z),             fmal(x, y, z),                      0.5, 0.5)         \
  ROW(fmax,        fmax(x, y),               either_zero(fmaxl(x, y), x, y),     0,   0)           \
  ROW(fmin,        fmin(x, y),               either_zero(fminl(x, y), x, y),     0,   0)           \
  ROW(fmod,        fmod(x, y),               fmodl(x, y),                        0,   0)           \
  ROW(fract,       fract(x, &t),             fraction(x),                        0.5, 0.5)         \
  ROW(fract_floor, (fract(x, &t), t),        floorl(x),                          0,   0)           \
  ROW(frexp,       frexp(x, &i),             frexpl(x, &(int){0}),               0,   0)           \
  ROW(frexp_power, (frexp(x, &i), to_T(i)),  x && isfinite(x) ? logbl(x) + 1 : 0, 0,  0)           \
  ROW(hypot,       hypot(x, y),              hypotl(x, y),                       4,   4)           \
  ROW(ilogb,       to_T(ilogb(x)),           integer_logb(x),                    0.5, 0)           \
  ROW(ldexp,       ldexp(x, n),              ldexpl(x, n),                       0.5, 0.5)         \
  ROW(lgamma_sign, (lgamma_r(x, &i), to_T(i)), gamma_sign(x),                    0,   0)           \
  ROW(log,         log(x),                   logl(x),                            3,   3)           \
  ROW(log10,       log10(x),                 log10l(x),                          3,   3)           \
  ROW(log1p,       log1p(x),                 log1pl(x),                          2,   2)           \
  ROW(log2,        log2(x),                  log2l(x),                           3,   3)           \
  ROW(logb,        logb(x),                  logbl(x),                           0,   0)           \
  ROW(maxmag,      maxmag(x, y),             either_zero(fmaxmagl(x, y), x, y),  0,   0)           \
  ROW(minmag,      minmag(x, y),             either_zero(fminmagl(x, y), x, y),  0,   0)           \
  ROW(modf,        modf(x, &t),              modfl(x, &(real){0}),               0,   0)           \
  ROW(modf_whole,  (modf(x, &t), t),         truncl(x),                          0,   0)           \
  ROW(nan,         nan(as_U(x)),             NAN,                                0,   0)           \
  ROW(nextafter,   nextafter(x, y),          next_after(x, y),                   0,   0)           \
  ROW(pow,         pow(x, y),                powl(x, y),                         16,  16)          \
  ROW(pown,        pown(x, n),               powl(x, n),                         16,  16)          \
  ROW(powr,        powr(x, y),               power_of_positive(x, y),            16,  16)          \
  ROW(radians,     radians(x),               x * M_PIl / 180,                    2,   2)           \
  ROW(remainder,   remainder(x, y),          remainderl(x, y),                   0,   0)           \
  ROW(remquo,      remquo(x, y, &i),         remainderl(x, y),                   0,   0)           \
  ROW(remquo_bits, (remquo(x, y, &i), to_T(i % 128)), quotient_bits(x, y),       0,   0)           \
  ROW(rint,        rint(x),                  rintl(x),                           0,   0)           \
  ROW(rootn,       rootn(x, n),              root(x, n),                         16,  16)          \
  ROW(round,       round(x),                 roundl(x),                          0,   0)           \
  ROW(rsqrt,       rsqrt(x),                 1 / sqrtl(x),                       2,   2)           \
  ROW(sign,        sign(x),                  isnan(x) ? 0 : x ? copysignl(1, x) : x, 0, 0)         \
  ROW(sin,         sin(x),                   sinl(x),                            4,   4)           \
  ROW(sincos,      sincos(x, &t),            sinl(x),                            4,   4)           \
  ROW(sincos_cos,  (sincos(x, &t), t),       cosl(x),                            4,   4)           \
  ROW(sinh,        sinh(x),                  sinhl(x),                           4,   4)           \
  ROW(sinpi,       sinpi(x),                 sin_pi(x),                          4,   4)           \
  ROW(sqrt,        sqrt(x),                  sqrtl(x),                           3,   0.5)         \
  ROW(step,        step(x, y),               y < x ? 0 : 1,                      0,   0)           \
  ROW(tan,         tan(x),                   tanl(x),                            5,   5)           \
  ROW(tanh,        tanh(x),                  tanhl(x),                           5,   5)           \
  ROW(tanpi,       tanpi(x),                 sin_pi(x) / cos_pi(x),              6,   6)           \
  ROW(tgamma,      tgamma(x),                tgammal(x),                         16,  16)          \
  ROW(trunc,       trunc(x),                 truncl(x),                          0,   0)           \
  ROW(half_cos,    half_cos(x),              within(0x1p16, x, cosl(x)),         8192, -1)         \
  ROW(half_divide, half_divide(x, y),        x / y,                              8192, -1)         \
  ROW(half_exp,    half_exp(x),              expl(x),                            8192, -1)         \
  ROW(half_exp10,  half_exp10(x),            exp10l(x),                          8192, -1)         \
  ROW(half_exp2,   half_exp2(x),             exp2l(x),                           8192, -1)         \
  ROW(half_log,    half_log(x),              logl(x),                            8192, -1)         \
  ROW(half_log10,  half_log10(x),            log10l(x),                          8192, -1)         \
  ROW(half_log2,   half_log2(x),             log2l(x),                           8192, -1)         \
  ROW(half_powr,   half_powr(x, y),          power_of_positive(x, y),            8192, -1)         \
  ROW(half_recip,  half_recip(x),            1 / x,                              8192, -1)         \
  ROW(half_rsqrt,  half_rsqrt(x),            1 / sqrtl(x),                       8192, -1)         \
  ROW(half_sin,    half_sin(x),              within(0x1p16, x, sinl(x)),         8192, -1)         \
  ROW(half_sqrt,   half_sqrt(x),             sqrtl(x),                           8192, -1)         \
  ROW(half_tan,    half_tan(x),              within(0x1p16, x, tanl(x)),         8192, -1)
// clang-format on
