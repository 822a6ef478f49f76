#include "cli/shared/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <mutex>
#include <utility>

namespace boldloop {
namespace {

class Bar {
 public:
  Bar() = default;
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() {
    if (is_terminal_) static_cast<void>(std::fputs("\033[K", stderr));
  }

  void advance(std::string_view activity, double share) {
    constexpr int kWidth = 25;
    const std::scoped_lock lock(mutex_);
    done_ += share;
    const auto percent = static_cast<int>(std::lround(100 * done_));
    const int step = is_terminal_ ? percent : percent / 25;
    if (std::exchange(step_, step) == step) return;
    // The cursor goes back to the line's start, so that a warning writes over the bar.
    fmt::print(stderr, "[{:<{}}] {:3}% {}{}", std::string(percent * kWidth / 100, '#'), kWidth,
               percent, activity, is_terminal_ ? "\033[K\r" : "\n");
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::mutex mutex_;
  double done_ = 0;
  int step_ = -1;
};

}  // namespace

ProgressListener progress_bar() {
  return [bar = std::make_shared<Bar>()](auto activity, double share) {
    bar->advance(activity, share);
  };
}

}  // namespace boldloop
