#pragma once

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace boldloop {

// Otherwise each volume's buffer is fresh from the kernel, and every page of it faults.
inline void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
}

// For a child process that parses a file: no more than this beyond what it began with.
inline void limit_memory(std::size_t extra_bytes) {
  static const std::size_t inherited_bytes = [] {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * getpagesize();
  }();
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, inherited_bytes + extra_bytes);
  if (inherited_bytes > 0) setrlimit(RLIMIT_AS, &limit);
}

}  // namespace boldloop
