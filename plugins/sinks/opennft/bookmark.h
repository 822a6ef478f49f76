#pragma once

#include <string>

namespace boldloop {

// How far an open receiver has got. It outlives the daemon, and the journal lags behind what was
// sent, so this is kept in shared memory: that survives a crash, and never waits for a disk.
class Bookmark {
 public:
  // One that ends with the daemon.
  Bookmark() = default;
  // Takes up what the last daemon left under this key.
  explicit Bookmark(const std::string& key);

  // 0 unless the receiver is open.
  [[nodiscard]] int run() const { return place_.run; }
  [[nodiscard]] int next_volume() const { return place_.next_volume; }

  void set(int run, int next_volume);
  void clear();

 private:
  struct Place {
    int run = 0, next_volume = 0;
    double unix_time_s = 0;
  } place_;
  std::string name_;
};

}  // namespace boldloop
