// The OpenCL calls that every check makes. A call that fails ends the program.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#define TRY(call) require(call, #call)
void require(cl_int status, const char *what);

// Goes on with another platform than the loader's first.
void use_platform(cl_platform_id platform);

// The platform's CPU device, or else its default one.
cl_device_id device(void);

cl_context context(void);
cl_command_queue queue(void);

// Null if the driver refuses the source. `build_log` then has its reasons.
cl_program try_build(const char *source, const char *options);
const char *build_log(void);

cl_program build_source(const char *source);
// A file of OpenCL C, or of SPIR-V.
cl_program build_file(const char *path);
cl_program build_file_with(const char *path, const char *options);

// Copied to the device before a kernel runs, and back after.
struct buffer {
  void *data;
  size_t size;
  // Unless this is 0, the kernel sees a square image of four halves a pixel.
  size_t side;
};
#define BUFFER(array) {array, sizeof(array), 0}
#define IMAGE(rows) {rows, sizeof(rows), sizeof(rows) / sizeof *(rows)}

// Runs `items` work-items in groups of `group`, or of the driver's choice if that is 0.
#define RUN(program, kernel, items, group, ...)                                                    \
  run(program, kernel, items, group, (struct buffer[]){__VA_ARGS__, {0}})
void run(cl_program program, const char *name, size_t items, size_t group,
         const struct buffer *buffers);
