#include "plugins/sinks/opennft/bookmark.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "base/clock.h"

namespace boldloop {

Bookmark::Bookmark(const std::string& key)
    : name_(fmt::format("/boldloop-{:016x}", std::hash<std::string>()(key))) {
  const int descriptor = shm_open(name_.c_str(), O_RDONLY, 0);
  if (descriptor < 0) return;
  if (Place left; read(descriptor, &left, sizeof left) == sizeof left) place_ = left;
  close(descriptor);
  // After this long the receiver is another, which a closing mark would open.
  constexpr double kRecentSeconds = 1800;
  if (unix_time_s() > place_.unix_time_s + kRecentSeconds) clear();
}

void Bookmark::set(int run, int next_volume) {
  place_ = {run, next_volume, unix_time_s()};
  if (name_.empty()) return;
  const int descriptor = shm_open(name_.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  if (descriptor < 0 || write(descriptor, &place_, sizeof place_) != sizeof place_) {
    spdlog::warn(
        "/dev/shm cannot be written ({}), so OpenNFT's receiver would lose the rest of a run in "
        "which the daemon restarts. Make room there.",
        std::generic_category().message(errno));
    shm_unlink(std::exchange(name_, "").c_str());
  }
  if (descriptor >= 0) close(descriptor);
}

void Bookmark::clear() {
  place_ = {};
  if (!name_.empty()) shm_unlink(name_.c_str());
}

}  // namespace boldloop
