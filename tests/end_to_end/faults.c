/* Preloaded into the daemon. Files in the folder that FAULTS names set the wall clock off by that
 * many seconds, or make the journal's writes fail with that error number. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long setting(const char* name) {
  char path[4096], text[32] = "";
  snprintf(path, sizeof path, "%s/%s", getenv("FAULTS"), name);
  return readlink(path, text, sizeof text - 1) > 0 ? atol(text) : 0;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = syscall(SYS_clock_gettime, clock, time), error = errno;
  if (clock == CLOCK_REALTIME) time->tv_sec += setting("clock");
  errno = error;
  return result;
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  errno = setting("disk");
  return errno != 0 ? -1 : syscall(SYS_pwrite64, file, bytes, size, offset);
}
