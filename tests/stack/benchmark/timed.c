// Times one driver. Each mode prints `NAME VALUE` lines; times are CPU seconds, a child's too.
//
//   timed first                 from process start to the result of a kernel that uses libm
//   timed peak FILE KERNEL...   kernels that take a buffer and a scalar, or two buffers
//   timed trace FILE            the path tracer
//   timed scale                 builds of each shape of kernel, at two sizes

#define _GNU_SOURCE
#include "../expect.h"
#include "../opencl/host.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double seconds(struct timeval time) { return time.tv_sec + time.tv_usec * 1e-6; }

static double now(void) {
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  return (double)clock() / CLOCKS_PER_SEC + seconds(children.ru_utime) + seconds(children.ru_stime);
}

static void first(void) {
  static float x[64];
  for (size_t i = 0; i < COUNT(x); i++)
    x[i] = i + 1;
  const char *source = "kernel void first(global float *x) {\n"
                       "  float a = x[get_global_id(0)];\n"
                       "  x[get_global_id(0)] = sin(a) + cos(a) + log(a) + pow(a, 1.5f);\n"
                       "}\n";
  RUN(build_source(source), "first", COUNT(x), 0, BUFFER(x));
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("seconds %f\nmegabytes %f\n", now(), usage.ru_maxrss * 1024e-6);
  for (size_t i = 0; i < COUNT(x); i++) {
    double a = i + 1;
    EXPECT(fabs(x[i] - (sin(a) + cos(a) + log(a) + pow(a, 1.5))) < 1e-3, "item %zu", i);
  }
}

// On one core a driver writes its shader cache only while the program rests. Without that entry,
// Debian 13's compiles the kernel anew for each launch.
static double when_idle(void) {
  sleep(2);
  return now();
}

// A driver compiles part of a kernel when it first runs it, so `build` is the time to the end of a
// first launch, less that of a second one.
static void report(double start, double first_launches, double end) {
  double again = end - first_launches;
  printf("build %f\nrun %f\n", first_launches - start - again, again);
}

static void peak(const char *path, char **names) {
  enum { GROUP = 64, COMPUTING = 1 << 12, FETCHING = 1 << 16, BYTES = 32 << 20 };
  cl_int status;
  cl_mem buffers[2];
  for (int i = 0; i < 2; i++) {
    buffers[i] = clCreateBuffer(context(), CL_MEM_COPY_HOST_PTR, BYTES, calloc(1, BYTES), &status);
    require(status, "clCreateBuffer");
  }
  double times[3] = {now()};
  cl_program program = build_file(path);
  cl_kernel kernels[64] = {0};
  for (int launch = 1; launch <= 2; launch++) {
    for (size_t k = 0; k < COUNT(kernels) && names[k]; k++) {
      if (!kernels[k]) {
        kernels[k] = clCreateKernel(program, names[k], &status);
        require(status, names[k]);
      }
      size_t items = strstr(names[k], "bandwidth") ? FETCHING : COMPUTING;
      TRY(clSetKernelArg(kernels[k], 0, sizeof(cl_mem), &buffers[0]));
      TRY(items == FETCHING ? clSetKernelArg(kernels[k], 1, sizeof(cl_mem), &buffers[1])
                            : clSetKernelArg(kernels[k], 1, sizeof(float), &(float){1.3f}));
      TRY(clEnqueueNDRangeKernel(queue(), kernels[k], 1, NULL, &items, &(size_t){GROUP}, 0, NULL,
                                 NULL));
      TRY(clFinish(queue()));
    }
    times[launch] = when_idle();
  }
  report(times[0], times[1], times[2]);
}

static void trace(const char *path) {
  enum { SIDE = 96, GROUP = 32, TEXELS = 32 };
  static _Float16 sky[TEXELS][TEXELS * 4], albedo[TEXELS][TEXELS * 4], bumps[TEXELS * TEXELS],
      film[SIDE][SIDE * 4];
  for (int y = 0; y < TEXELS; y++) {
    for (int x = 0; x < TEXELS * 4; x++) {
      sky[y][x] = random_between(0.2, 1.2);
      albedo[y][x] = random_between(0.1, 0.9);
      bumps[y * TEXELS + x / 4] = random_between(0, 1);
    }
  }
  queue();
  double times[3] = {now()};
  cl_program program = build_file(path);
  for (int launch = 1; launch <= 2; launch++) {
    RUN(program, "render", SIDE * SIDE, GROUP, IMAGE(sky), IMAGE(albedo), BUFFER(bumps), IMAGE(film));
    times[launch] = when_idle();
  }
  report(times[0], times[1], times[2]);
  double sum = 0;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE * 4; x++)
      sum += x % 4 < 3 ? (double)film[y][x] : 0;
  // The drivers' pictures are compared by this.
  printf("brightness %f\n", sum / (SIDE * SIDE * 3));
}

// A kernel is `step` many times over, between `head` and `tail`. Each `#` is the step's number.
static const struct shape {
  const char *name, *head, *step, *tail;
  int steps;
} SHAPES[] = {
    {"table", "uint t[] = {", "#, ", "}; t[in[i] % STEPS]++; a = t[a % STEPS];", 64},
    {"private", "uint t[STEPS];", "t[#] = a * #;", "a = t[in[i] % STEPS];", 32},
    {"global", "", "out[i + # * 16] = in[i + #] + a;", "", 16},
    {"arithmetic", "uint b = i;", "a += b * 3 + #; b = rotate(b, 7u) ^ a;", "", 64},
    {"branches", "", "if (a >> # % 32 & 1) a += in[i + #];", "", 16},
    {"switch", "switch (a) {", "case #: out[i + 16] += #; break;", "}", 8},
};

static double build_shape(const struct shape *shape, int steps) {
  char *source;
  size_t size;
  FILE *text = open_memstream(&source, &size);
  fprintf(text,
          "#define STEPS %d\nkernel void k(global uint *out, global const uint *in) {\n"
          "uint i = get_global_id(0), a = in[i]; %s\n",
          steps, shape->head);
  for (int step = 0; step < steps; step++)
    for (const char *letter = shape->step; *letter; letter++)
      *letter == '#' ? fprintf(text, "%d", step) : fputc(*letter, text);
  fprintf(text, "\n%s out[i] = a; }\n", shape->tail);
  fclose(text);
  static unsigned out[1 << 14], in[1 << 14];
  double start = now();
  RUN(build_source(source), "k", 16, 16, BUFFER(out), BUFFER(in));
  free(source);
  return now() - start;
}

static void scale(void) {
  for (size_t s = 0; s < COUNT(SHAPES); s++) {
    // A first, tiny build pays for starting the driver, and for QEMU's translation of its code.
    build_shape(&SHAPES[s], 3);
    for (int times = 1; times <= 10; times *= 10)
      printf("%s-%d %f\n", SHAPES[s].name, times, build_shape(&SHAPES[s], SHAPES[s].steps * times));
  }
}

int main(int count, char **argv) {
  if (count == 2 && !strcmp(argv[1], "first"))
    first();
  else if (count > 3 && !strcmp(argv[1], "peak"))
    peak(argv[2], argv + 3);
  else if (count == 3 && !strcmp(argv[1], "trace"))
    trace(argv[2]);
  else if (count == 2 && !strcmp(argv[1], "scale"))
    scale();
  else
    errx(2, "usage: timed first | peak FILE KERNEL... | trace FILE | scale");
  return wrong != 0;
}
