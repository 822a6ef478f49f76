#pragma once

// Stands in for TBB's loops under the thread sanitizer, which cannot see how the distribution's TBB
// library hands work over.

#include <tbb/partitioner.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <future>

namespace tbb {

template <typename Index, typename Work, typename... Partitioner>
void parallel_for(Index first, Index end, const Work& work, Partitioner... /*unused*/) {
  std::atomic<Index> next = first;
  const auto take_turns = [&] {
    for (Index i{}; (i = next.fetch_add(1, std::memory_order_relaxed)) < end;) work(i);
  };
  auto other = std::async(std::launch::async, take_turns);
  take_turns();
  other.get();
}

}  // namespace tbb
