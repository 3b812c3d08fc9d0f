/* Prints eight squares, computed on the first OpenCL device. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
    puts("no OpenCL device");
    return 1;
  }
  const char *source = "kernel void square(global int *out) { int i = get_global_id(0); out[i] = i * i; }";
  int squares[8];
  size_t count = 8;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof squares, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  cl_int error = clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "square", NULL);
  if (error || clSetKernelArg(kernel, 0, sizeof out, &out) ||
      clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL) ||
      clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof squares, squares, 0, NULL, NULL)) {
    puts("the kernel did not run");
    return 1;
  }
  for (size_t i = 0; i < count; i++)
    printf("%d%c", squares[i], i + 1 < count ? ' ' : '\n');
  return 0;
}
