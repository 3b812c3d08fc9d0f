// Stands in for libOpenCL, and counts the kernels that are launched. OpenCV needs this, since it
// computes on the CPU, and gives the right answer, when a kernel does not build.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

int launches;

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint count, const cl_event *events, cl_event *event) {
  __typeof__(clEnqueueNDRangeKernel) *launch = dlsym(RTLD_NEXT, __func__);
  cl_int status = launch(queue, kernel, dimensions, offset, items, group, count, events, event);
  launches += status == CL_SUCCESS;
  return status;
}
