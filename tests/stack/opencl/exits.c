// A program may exit at any time: in a forked child, or while the driver compiles its launches.

#define _GNU_SOURCE
#include "../expect.h"
#include "host.h"

#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char SOURCE[] = "kernel void early(global float *x) { *x += 1; }\n"
                             "kernel void late(global float *x) { *x = *x > 1 ? exp(*x) : 0; }\n";

static cl_event launch;

// Handlers run in reverse order, so this one follows all of the driver's. It keeps the process
// alive, as a slow exit would, and only now lets the driver compile and run the queued launch.
static cl_event gate;
static void linger(void) {
  if (launch) {
    TRY(clSetUserEventStatus(gate, CL_COMPLETE));
    TRY(clWaitForEvents(1, &launch));
    puts("the queued launch ran");
  }
}

static void exit_in_child(void) {
  pid_t child = fork();
  if (child < 0)
    err(1, "fork");
  if (child == 0) {
    alarm(20);
    exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT(status == 0, "a forked child's exit gave the wait status %#x", status);
}

int main(void) {
  atexit(linger);
  cl_program program = build_source(SOURCE);
  float x[] = {1};
  RUN(program, "early", 1, 1, BUFFER(x));
  exit_in_child();

  cl_int status;
  cl_kernel kernel = clCreateKernel(program, "late", &status);
  require(status, "clCreateKernel");
  cl_mem buffer = clCreateBuffer(context(), CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
  require(status, "clCreateBuffer");
  gate = clCreateUserEvent(context(), &status);
  require(status, "clCreateUserEvent");
  TRY(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  TRY(clEnqueueNDRangeKernel(queue(), kernel, 1, NULL, &(size_t){1}, NULL, 1, &gate, &launch));
  TRY(clFlush(queue()));
  return verdict();
}
