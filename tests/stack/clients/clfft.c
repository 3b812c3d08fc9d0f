// clFFT's transform of a small picture, beside the transform's definition.

#include "../expect.h"
#include "../opencl/host.h"

#include <clFFT.h>
#include <complex.h>
#include <math.h>

// Radices 2, 3 and 5.
enum { WIDTH = 32, HEIGHT = 15, POINTS = WIDTH * HEIGHT };

int main(void) {
  static float complex in[POINTS], out[POINTS];
  for (int i = 0; i < POINTS; i++)
    in[i] = random_between(-1, 1) + I * random_between(-1, 1);
  cl_int status;
  cl_command_queue commands = queue();
  cl_mem memory = clCreateBuffer(context(), CL_MEM_COPY_HOST_PTR, sizeof in, in, &status);
  require(status, "clCreateBuffer");

  // The default plan is in place, on interleaved floats.
  clfftSetupData setup;
  clfftPlanHandle plan;
  TRY(clfftInitSetupData(&setup));
  TRY(clfftSetup(&setup));
  TRY(clfftCreateDefaultPlan(&plan, context(), CLFFT_2D, (size_t[]){WIDTH, HEIGHT}));
  TRY(clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &commands, 0, NULL, NULL, &memory, NULL, NULL));
  TRY(clEnqueueReadBuffer(commands, memory, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));

  static double complex roots[POINTS];
  for (int i = 0; i < POINTS; i++)
    roots[i] = cexp(-2 * M_PI * I * i / POINTS);
  for (int k = 0; k < POINTS; k++) {
    double complex sum = 0;
    for (int i = 0; i < POINTS; i++) {
      int turn = (k % WIDTH) * (i % WIDTH) * HEIGHT + (k / WIDTH) * (i / WIDTH) * WIDTH;
      sum += in[i] * roots[turn % POINTS];
    }
    EXPECT(cabs(out[k] - sum) < 1e-3, "point %d is off by %g", k, cabs(out[k] - sum));
  }
  TRY(clfftDestroyPlan(&plan));
  TRY(clfftTeardown());
  return verdict();
}
