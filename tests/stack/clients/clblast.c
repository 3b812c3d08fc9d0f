// CLBlast's product of float matrices and dot product of doubles, beside the same sums in C.

#include "../expect.h"
#include "../opencl/host.h"

#include <clblast_c.h>
#include <math.h>

// No multiple of a tile's size.
enum { ROWS = 19, COLUMNS = 11, DEPTH = 13, LENGTH = 1001 };

static cl_mem upload(void *data, size_t size) {
  cl_int status;
  cl_mem memory = clCreateBuffer(context(), CL_MEM_COPY_HOST_PTR, size, data, &status);
  require(status, "clCreateBuffer");
  return memory;
}

static void multiply_matrices(cl_command_queue commands) {
  static float a[ROWS][DEPTH], b[DEPTH][COLUMNS], c[ROWS][COLUMNS];
  for (int k = 0; k < DEPTH; k++) {
    for (int i = 0; i < ROWS; i++)
      a[i][k] = random_between(-1, 1);
    for (int j = 0; j < COLUMNS; j++)
      b[k][j] = random_between(-1, 1);
  }
  cl_mem product = upload(c, sizeof c);
  TRY(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, ROWS, COLUMNS,
                   DEPTH, 2, upload(a, sizeof a), 0, DEPTH, upload(b, sizeof b), 0, COLUMNS, 0,
                   product, 0, COLUMNS, &commands, NULL));
  TRY(clEnqueueReadBuffer(commands, product, CL_TRUE, 0, sizeof c, c, 0, NULL, NULL));
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) {
      double sum = 0;
      for (int k = 0; k < DEPTH; k++)
        sum += 2.0 * a[i][k] * b[k][j];
      EXPECT(fabs(c[i][j] - sum) < 1e-5, "SGEMM gives %g at %d, %d, not %g", c[i][j], i, j, sum);
    }
}

static void multiply_vectors(cl_command_queue commands) {
  static double x[LENGTH], y[LENGTH];
  double sum = 0, dot = 0;
  for (int i = 0; i < LENGTH; i++) {
    x[i] = random_between(-1, 1) / 3.0, y[i] = random_between(-1, 1) / 7.0;
    sum += x[i] * y[i];
  }
  cl_mem result = upload(&dot, sizeof dot);
  TRY(CLBlastDdot(LENGTH, result, 0, upload(x, sizeof x), 0, 1, upload(y, sizeof y), 0, 1,
                  &commands, NULL));
  TRY(clEnqueueReadBuffer(commands, result, CL_TRUE, 0, sizeof dot, &dot, 0, NULL, NULL));
  EXPECT(fabs(dot - sum) < 1e-13, "DDOT gives %a, not %a", dot, sum);
}

int main(void) {
  multiply_matrices(queue());
  multiply_vectors(queue());
  return verdict();
}
