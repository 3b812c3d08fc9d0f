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

// Each is made when it is first asked for.
static struct current {
  cl_platform_id platform;
  cl_context context;
  cl_command_queue queue;
} current;

void use_platform(cl_platform_id platform) { current = (struct current){.platform = platform}; }

cl_device_id device(void) {
  cl_device_id found;
  if (!current.platform)
    TRY(clGetPlatformIDs(1, &current.platform, NULL));
  if (clGetDeviceIDs(current.platform, CL_DEVICE_TYPE_CPU, 1, &found, NULL) != CL_SUCCESS)
    TRY(clGetDeviceIDs(current.platform, CL_DEVICE_TYPE_DEFAULT, 1, &found, NULL));
  return found;
}

cl_context context(void) {
  if (!current.context) {
    cl_device_id id = device();
    cl_int status;
    current.context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    require(status, "clCreateContext");
  }
  return current.context;
}

cl_command_queue queue(void) {
  if (!current.queue) {
    cl_int status;
    current.queue = clCreateCommandQueueWithProperties(context(), device(), NULL, &status);
    require(status, "clCreateCommandQueueWithProperties");
  }
  return current.queue;
}

static char last_log[MAX_FILE];

const char *build_log(void) { return last_log; }

static cl_program build(cl_program program, const char *options) {
  cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    TRY(clGetProgramBuildInfo(program, device(), CL_PROGRAM_BUILD_LOG, MAX_FILE, last_log, NULL));
    TRY(clReleaseProgram(program));
    return NULL;
  }
  require(status, "clBuildProgram");
  return program;
}

static cl_program built(cl_program program) {
  if (!program)
    errx(1, "the program does not build:\n%s", last_log);
  return program;
}

cl_program try_build(const char *source, const char *options) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context(), 1, &source, NULL, &status);
  require(status, "clCreateProgramWithSource");
  return build(program, options);
}

cl_program build_source(const char *source) { return built(try_build(source, "")); }

cl_program build_file(const char *path) { return build_file_with(path, ""); }

cl_program build_file_with(const char *path, const char *options) {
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
    return built(try_build(text, options));
  cl_int status;
  cl_program program = clCreateProgramWithIL(context(), text, size, &status);
  require(status, "clCreateProgramWithIL");
  return built(build(program, options));
}

static cl_mem upload(struct buffer buffer) {
  const cl_image_format format = {CL_RGBA, CL_HALF_FLOAT};
  const cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = buffer.side, .image_height = buffer.side};
  const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
  cl_int status;
  cl_mem memory = buffer.side ? clCreateImage(context(), flags, &format, &shape, buffer.data, &status)
                              : clCreateBuffer(context(), flags, buffer.size, buffer.data, &status);
  require(status, "making a buffer or an image");
  return memory;
}

static void download(cl_mem memory, struct buffer buffer) {
  const size_t origin[3] = {0}, region[3] = {buffer.side, buffer.side, 1};
  if (buffer.side)
    TRY(clEnqueueReadImage(queue(), memory, CL_TRUE, origin, region, 0, 0, buffer.data, 0, NULL, NULL));
  else
    TRY(clEnqueueReadBuffer(queue(), memory, CL_TRUE, 0, buffer.size, buffer.data, 0, NULL, NULL));
  TRY(clReleaseMemObject(memory));
}

void run(cl_program program, const char *name, size_t items, size_t group,
         const struct buffer *buffers) {
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  require(status, name);
  cl_mem memory[MAX_BUFFERS];
  cl_uint count = 0;
  for (; count < MAX_BUFFERS && buffers[count].data; count++) {
    memory[count] = upload(buffers[count]);
    TRY(clSetKernelArg(kernel, count, sizeof(cl_mem), &memory[count]));
  }
  TRY(clEnqueueNDRangeKernel(queue(), kernel, 1, NULL, &items, group ? &group : NULL, 0, NULL,
                             NULL));
  for (cl_uint i = 0; i < count; i++)
    download(memory[i], buffers[i]);
  TRY(clReleaseKernel(kernel));
}
