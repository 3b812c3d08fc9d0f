// The three functions that ispc's `launch` and `sync` call, on one thread for each CPU. Their
// contract is in "Task Parallelism: Runtime Requirements" of ispc's manual.
//
// ispc's example runtime is C++. This one needs only libc, so a C program can link it.

#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef void task_function(void *data, int thread, int threads, int task, int tasks, int index0,
                           int index1, int index2, int count0, int count1, int count2);

// The header of memory that lasts until its group's `sync`.
struct block {
  struct block *next;
};

// What one call of an ispc function has launched.
struct group {
  struct block *blocks;
  int64_t unfinished;
};

struct launch {
  struct launch *next;
  struct group *group;
  task_function *function;
  void *data;
  int counts[3], tasks, started;
};

// Guards `queue`, `threads`, `numbered` and each group's `unfinished`.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t launched = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
// The launches that have tasks left to start, newest first.
static struct launch *queue;
static int threads, numbered;
// This thread's `threadIndex`. The program's own threads have none, and so run no task.
static _Thread_local int thread_index = -1;

static _Noreturn void fail(const char *what) {
  fprintf(stderr, "ispc's task runtime cannot %s\n", what);
  abort();
}

// Runs one task of the launch that `link` points to. The lock is held before and after.
static void run_task(struct launch **link) {
  struct launch *launch = *link;
  const int *counts = launch->counts;
  int task = launch->started++, thread_count = threads;
  if (launch->started == launch->tasks)
    *link = launch->next;
  pthread_mutex_unlock(&lock);
  launch->function(launch->data, thread_index, thread_count, task, launch->tasks, task % counts[0],
                   task / counts[0] % counts[1], task / counts[0] / counts[1], counts[0], counts[1],
                   counts[2]);
  pthread_mutex_lock(&lock);
  if (--launch->group->unfinished == 0)
    pthread_cond_broadcast(&finished);
}

static void *work(void *unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  thread_index = numbered++;
  for (;;) {
    while (!queue)
      pthread_cond_wait(&launched, &lock);
    run_task(&queue);
  }
}

// A forked child has none of the threads, so its first launch starts them again.
static void reset_in_child(void) {
  pthread_mutex_init(&lock, NULL);
  pthread_cond_init(&launched, NULL);
  pthread_cond_init(&finished, NULL);
  queue = NULL;
  threads = numbered = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, reset_in_child);
}

static void start_threads(void) {
  cpu_set_t cpus;
  int wanted = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus);
  for (pthread_t id; threads < wanted && !pthread_create(&id, NULL, work, NULL); threads++)
    pthread_detach(id);
  if (!threads)
    fail("start a thread");
}

void *ISPCAlloc(void **handle, int64_t size, int32_t alignment) {
  if (!*handle)
    *handle = calloc(1, sizeof(struct group));
  struct group *group = *handle;
  struct block *block = malloc(sizeof *block + size + alignment);
  if (!group || !block)
    fail("allocate memory");
  block->next = group->blocks;
  group->blocks = block;
  char *start = (char *)(block + 1);
  return start + (alignment - (uintptr_t)start % alignment) % alignment;
}

void ISPCLaunch(void **handle, void *function, void *data, int count0, int count1, int count2) {
  int tasks;
  if (count0 <= 0 || count1 <= 0 || count2 <= 0)
    return;
  if (__builtin_mul_overflow(count0, count1, &tasks) ||
      __builtin_mul_overflow(tasks, count2, &tasks))
    fail("launch more than 2,147,483,647 tasks at once");
  struct launch *launch = ISPCAlloc(handle, sizeof *launch, _Alignof(struct launch));
  pthread_mutex_lock(&lock);
  if (!threads)
    start_threads();
  *launch = (struct launch){queue, *handle, function, data, {count0, count1, count2}, tasks, 0};
  launch->group->unfinished += tasks;
  queue = launch;
  pthread_cond_broadcast(&launched);
  pthread_mutex_unlock(&lock);
}

void ISPCSync(void *handle) {
  struct group *group = handle;
  pthread_mutex_lock(&lock);
  // A task that waits for tasks of its own runs them, or all threads could end up waiting.
  while (group->unfinished) {
    struct launch **link = &queue;
    while (*link && (*link)->group != group)
      link = &(*link)->next;
    if (*link && thread_index >= 0)
      run_task(link);
    else
      pthread_cond_wait(&finished, &lock);
  }
  pthread_mutex_unlock(&lock);
  for (struct block *block = group->blocks, *next; block; block = next) {
    next = block->next;
    free(block);
  }
  free(group);
}
