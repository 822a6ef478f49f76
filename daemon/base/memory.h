#pragma once

#include <malloc.h>

namespace boldloop {

// Otherwise each volume's buffer is fresh from the kernel, and every page of it faults.
inline void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace boldloop
