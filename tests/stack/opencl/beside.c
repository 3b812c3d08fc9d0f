// Several drivers work in one process. Usage: beside LIBRARY...
// They are loaded in that order, as the ICD loader would load them.

#include "../expect.h"
#include "host.h"

#include <dlfcn.h>
#include <err.h>
#include <string.h>

static cl_platform_id load(const char *path) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    errx(1, "%s", dlerror());
  void *(*look_up)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
  cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = look_up("clIcdGetPlatformIDsKHR");
  cl_platform_id platform;
  TRY(list(1, &platform, NULL));
  return platform;
}

int main(int count, char **argv) {
  cl_platform_id platforms[count];
  for (int i = 1; i < count; i++) {
    platforms[i] = load(argv[i]);
    for (int earlier = 1; earlier < i; earlier++)
      EXPECT(platforms[i] != platforms[earlier], "%s stands in for %s", argv[earlier], argv[i]);
  }
  for (int i = 1; i < count; i++) {
    char name[256];
    use_platform(platforms[i]);
    TRY(clGetDeviceInfo(device(), CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("%s offers %s\n", argv[i], name);
    cl_program program = build_source("kernel void twice(global int *x) { *x *= 2; }");
    // To run a kernel PoCL starts a linker, which an emulated program cannot do.
    if (strstr(name, "llvmpipe")) {
      int x[] = {21};
      RUN(program, "twice", 1, 0, BUFFER(x));
      EXPECT(x[0] == 42, "%s makes %d of twice 21", argv[i], x[0]);
    }
  }
  return verdict();
}
