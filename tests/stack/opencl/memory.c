// The device offers no more memory than the board has. Usage: memory MEGABYTES

#define _GNU_SOURCE
#include "../expect.h"
#include "host.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static cl_ulong board_bytes;

// An emulated program is told of the workstation's memory, so this cuts it down to the board's.
long sysconf(int name) {
  long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
  long value = real(name), most = board_bytes / real(_SC_PAGESIZE);
  return name == _SC_PHYS_PAGES && value > most ? most : value;
}

int main(int count, char **argv) {
  board_bytes = count == 2 ? strtoull(argv[1], NULL, 10) << 20 : 0;
  cl_ulong total, largest;
  char profile[32];
  TRY(clGetDeviceInfo(device(), CL_DEVICE_GLOBAL_MEM_SIZE, sizeof total, &total, NULL));
  TRY(clGetDeviceInfo(device(), CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL));
  TRY(clGetDeviceInfo(device(), CL_DEVICE_PROFILE, sizeof profile, profile, NULL));
  EXPECT(total <= board_bytes, "the device has %lu MB, more than the board", total >> 20);
  EXPECT(largest <= total, "a buffer may take %lu MB of %lu", largest >> 20, total >> 20);
  // A limit that is too low costs the device its full profile.
  EXPECT(profile[0] == 'F', "with buffers of %lu MB the device is %s", largest >> 20, profile);
  return verdict();
}
