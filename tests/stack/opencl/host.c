#include "host.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUFFERS = 8, MAX_FILE = 1 << 20 };

void require(cl_int status, const char *what) {
  if (status != CL_SUCCESS)
    errx(1, "%s failed with OpenCL error %d", what, status);
}

cl_device_id device(void) {
  cl_platform_id platform;
  cl_device_id found;
  TRY(clGetPlatformIDs(1, &platform, NULL));
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &found, NULL) != CL_SUCCESS)
    TRY(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &found, NULL));
  return found;
}

static cl_context context(void) {
  static cl_context made;
  if (!made) {
    cl_device_id id = device();
    cl_int status;
    made = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    require(status, "clCreateContext");
  }
  return made;
}

static cl_command_queue queue(void) {
  static cl_command_queue made;
  if (!made) {
    cl_int status;
    made = clCreateCommandQueueWithProperties(context(), device(), NULL, &status);
    require(status, "clCreateCommandQueueWithProperties");
  }
  return made;
}

static cl_program build(cl_program program) {
  static char log[MAX_FILE];
  cl_int status = clBuildProgram(program, 0, NULL, "", NULL, NULL);
  if (status != CL_SUCCESS) {
    clGetProgramBuildInfo(program, device(), CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    errx(1, "the program does not build (OpenCL error %d):\n%s", status, log);
  }
  return program;
}

cl_program build_source(const char *source) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context(), 1, &source, NULL, &status);
  require(status, "clCreateProgramWithSource");
  return build(program);
}

cl_program build_file(const char *path) {
  static _Alignas(4) char text[MAX_FILE];
  FILE *file = path ? fopen(path, "rb") : NULL;
  if (!file)
    errx(1, "give the path of the kernels' file");
  size_t size = fread(text, 1, sizeof text - 1, file);
  if (!feof(file))
    errx(1, "cannot read all of %s", path);
  fclose(file);
  text[size] = 0;
  if (memcmp(text, "\x03\x02\x23\x07", 4))
    return build_source(text);
  cl_int status;
  cl_program program = clCreateProgramWithIL(context(), text, size, &status);
  require(status, "clCreateProgramWithIL");
  return build(program);
}

void run(cl_program program, const char *name, size_t items, size_t group,
         const struct buffer *buffers) {
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  require(status, name);
  cl_mem memory[MAX_BUFFERS];
  cl_uint count = 0;
  for (; count < MAX_BUFFERS && buffers[count].data; count++) {
    memory[count] = clCreateBuffer(context(), CL_MEM_COPY_HOST_PTR, buffers[count].size,
                                   buffers[count].data, &status);
    require(status, "clCreateBuffer");
    TRY(clSetKernelArg(kernel, count, sizeof(cl_mem), &memory[count]));
  }
  TRY(clEnqueueNDRangeKernel(queue(), kernel, 1, NULL, &items, group ? &group : NULL, 0, NULL,
                             NULL));
  for (cl_uint i = 0; i < count; i++) {
    TRY(clEnqueueReadBuffer(queue(), memory[i], CL_TRUE, 0, buffers[i].size, buffers[i].data, 0,
                            NULL, NULL));
    TRY(clReleaseMemObject(memory[i]));
  }
  TRY(clReleaseKernel(kernel));
}
