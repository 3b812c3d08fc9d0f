// The OpenCL calls that every check makes. A call that fails ends the program.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#define TRY(call) require(call, #call)
void require(cl_int status, const char *what);

// The first platform's CPU device, or else its default one.
cl_device_id device(void);

cl_program build_source(const char *source);
// A file of OpenCL C, or of SPIR-V.
cl_program build_file(const char *path);

// Copied to the device before a kernel runs, and back after.
struct buffer {
  void *data;
  size_t size;
};
#define BUFFER(array) {array, sizeof(array)}

// Runs `items` work-items in groups of `group`, or of the driver's choice if that is 0.
#define RUN(program, kernel, items, group, ...)                                                    \
  run(program, kernel, items, group, (struct buffer[]){__VA_ARGS__, {NULL, 0}})
void run(cl_program program, const char *name, size_t items, size_t group,
         const struct buffer *buffers);
