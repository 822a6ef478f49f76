#pragma once

#include <deque>
#include <utility>
#include <variant>

#include "session/source.h"

namespace boldloop {

// What has come for a run that cannot begin yet, in order.
class Backlog {
 public:
  struct RunEnd {
    std::string run_id;
    int volume_count;
  };
  using Item = std::variant<Arrival, RunEnd>;

  void add(Item item) {
    if (const auto* arrival = std::get_if<Arrival>(&item)) bytes_ += arrival->volume.bytes.size();
    items_.push_back(std::move(item));
  }
  std::deque<Item> take() {
    bytes_ = 0;
    return std::exchange(items_, {});
  }

  [[nodiscard]] bool is_empty() const { return items_.empty(); }
  // Then nothing waits any longer.
  [[nodiscard]] bool is_full() const { return bytes_ >= std::size_t{1} << 30; }

 private:
  std::deque<Item> items_;
  std::size_t bytes_ = 0;
};

}  // namespace boldloop
