// Files that each break one gate, and a program that misbehaves on request.

#if OFFERS
void offered(void) {}
void stray(void) {}

#elif USES
void offered(void);
void use(void) { offered(); }

#elif NEWER
void encrypt(void) { __asm__(".arch_extension aes\n aese v0.16b, v1.16b"); }
void add_atomically(void) { __asm__(".arch_extension lse\n ldadd w0, w0, [x1]"); }

#elif SOUND
// The compiler's helper has ARMv8.1's atomics behind a test, and the data spells `aese`.
int count(_Atomic int *counter) { return ++*counter; }
void skip_data(void) { __asm__("b 1f\n .word 0x4e284820\n 1:"); }

#elif ACT
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;
static void *volatile held;

__attribute__((noinline)) static int fall(volatile int *nowhere) {
  return *nowhere;
}

static void report(int signal) {
  void *frames[16];
  backtrace_symbols_fd(frames, backtrace(frames, 16), STDOUT_FILENO);
  _exit(signal);
}

int main(int count, char **argv) {
  const char *verb = argv[1];
  if (!strcmp(verb, "say"))
    for (int i = 2; i < count; i++)
      puts(argv[i]);
  if (!strcmp(verb, "environment"))
    for (char **variable = environ; *variable; variable++)
      puts(*variable);
  if (!strcmp(verb, "copy")) {
    FILE *from = fopen(argv[2], "r"), *to = fopen(argv[3], "w");
    if (!from || !to)
      return perror("copy"), 4;
    for (int byte; (byte = getc(from)) != EOF;)
      putc(byte, to);
  }
  if (!strcmp(verb, "hold")) {
    size_t size = (size_t)atoi(argv[2]) << 20;
    memset(held = malloc(size), 1, size);
    // A child holds the next amount meanwhile. How it ends is ignored.
    if (count > 3 && !fork())
      execv("/proc/self/exe", (char *[]){"act", "hold", argv[3], NULL});
    wait(NULL);
  }
  if (!strcmp(verb, "fail"))
    return puts("it went wrong"), 3;
  if (!strcmp(verb, "report"))
    signal(SIGSEGV, report);
  if (!strcmp(verb, "crash") || !strcmp(verb, "report"))
    fall(NULL);
  if (!strcmp(verb, "dot"))
    __asm__(".word 0x4e809400"); // sdot, of ARMv8.2
  if (!strcmp(verb, "hang"))
    pause();
  while (!strcmp(verb, "spin") && clock() < CLOCKS_PER_SEC)
    ;
  static char page[1 << 16];
  while (!strcmp(verb, "flood"))
    fwrite(memset(page, '\n', sizeof page), sizeof page, 1, stdout);
}
#endif
