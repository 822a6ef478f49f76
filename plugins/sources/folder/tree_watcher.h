#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/files.h"

namespace boldloop {

// What changes when a file or folder is written to.
struct FileStamp {
  std::uint64_t size, device;
  std::int64_t modified_ns;

  bool operator==(const FileStamp&) const = default;
};

// Asks the server, on a network share, and not the client's cache.
std::optional<FileStamp> stamp_of(const Path& path);

// Finds new files in a tree. It takes the kernel's events and polls as well, because a network
// share raises none. The cost of a new file does not grow with the number of old ones.
class TreeWatcher {
 public:
  enum class Sign : std::uint8_t { kCreated, kClosed, kRenamed, kListed };
  struct Sighting {
    Path path;
    Sign sign;
  };

  // What is there now is old, and is never reported.
  explicit TreeWatcher(Path root);
  TreeWatcher(const TreeWatcher&) = delete;
  TreeWatcher& operator=(const TreeWatcher&) = delete;
  ~TreeWatcher();

  // Returns at an event, or after a few milliseconds.
  std::vector<Sighting> wait();

  [[nodiscard]] bool is_root_there() const { return folders_.at(root_).stamp.has_value(); }

  // The files that have come or changed since then, oldest first, each with its age.
  [[nodiscard]] std::vector<std::pair<Path, Clock::duration>> files_since(double since_s) const;

  // The file whose name comes before this one's in its folder.
  [[nodiscard]] std::optional<Path> previous_file(const Path& path) const;

 private:
  struct Folder {
    std::map<std::string, unsigned> names;  // With the listing that last showed each.
    std::string newest_name;
    std::optional<FileStamp> stamp;
    std::uint64_t device = 0;
    bool had_event = false;
    bool is_old = false;  // Only renamed, so what its first listing shows is not new.
    Clock::time_point last_sighting;
    Clock::time_point changed_time;  // When its stamp last changed for no known reason.
    std::optional<Clock::time_point> listing_due;
    std::filesystem::directory_iterator listing;
    unsigned listing_number = 0;
    bool listed_any = false;
    Clock::duration listing_cost{};
  };

  void add_folder(const Path& path);
  void watch(const Path& path);
  void note(const Path& path, bool is_folder, Sign sign);
  // Returns when a file below it was last seen to come.
  Clock::time_point forget(const Path& path);
  void handle_event(int id, std::uint32_t mask, std::uint32_t cookie, std::string_view name);
  void read_events();
  void check(const Path& path, Folder& folder);
  bool find_likely_names(const Path& path, Folder& folder);
  void list_some(const Path& path, Folder& folder);
  void poll_folders();

  Path root_;
  int inotify_;
  std::map<int, Path> watched_;
  std::map<Path, Folder> folders_;
  std::deque<Path> to_list_;
  std::deque<Path> active_;  // The folders that changed last, which are polled every time.
  Path cursor_;              // The others take turns.
  Clock::time_point next_poll_;
  bool is_starting_ = true;
  std::uint32_t old_cookie_ = 0;  // Of the last renaming of a folder that lay still.
  std::vector<Sighting> sightings_;
};

}  // namespace boldloop
