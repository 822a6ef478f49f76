#include "plugins/sources/folder/tree_watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.h"
#include "plugins/sources/folder/likely_names.h"

namespace boldloop {
namespace {

constexpr std::chrono::milliseconds kPollInterval(8);
constexpr std::size_t kActiveFolders = 6;
constexpr int kOtherFoldersPerPoll = 6;
// A long listing is done in parts, so that it never holds up a new file.
constexpr int kNamesPerPart = 500;
// Some file systems stamp a folder only to the second or two, so a second change can hide.
constexpr std::chrono::milliseconds kStampResolution(2100);
// Listings that only make sure are spaced by these multiples of what the last one cost.
constexpr int kSpacingInDoubt = 20, kSpacingWhenSure = 200;

}  // namespace

std::optional<FileStamp> stamp_of(const Path& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_MTIME, &status) != 0)
    return std::nullopt;
  return FileStamp{status.stx_size,
                   (std::uint64_t{status.stx_dev_major} << 32) | status.stx_dev_minor,
                   (status.stx_mtime.tv_sec * 1'000'000'000) + status.stx_mtime.tv_nsec};
}

TreeWatcher::TreeWatcher(Path root)
    : root_(std::move(root)), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  add_folder(root_);
  while (!to_list_.empty()) list_some(Path(to_list_.front()), folders_.at(to_list_.front()));
  is_starting_ = false;
  for (const auto& [path, folder] : folders_) active_.push_back(path);
  std::ranges::sort(active_, std::greater(), [&](const Path& path) {
    return folders_.at(path).stamp.value_or(FileStamp{}).modified_ns;
  });
  active_.resize(std::min(active_.size(), kActiveFolders));
}

std::vector<std::pair<Path, Clock::duration>> TreeWatcher::files_since(double since_s) const {
  // Unlike the time of modification, a copy cannot bring this one along.
  const auto changed_s = [](const Path& path, bool is_folder) {
    struct stat status{};
    const bool is_there = stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) == is_folder;
    return is_there ? static_cast<double>(status.st_ctim.tv_sec) +
                          (1e-9 * static_cast<double>(status.st_ctim.tv_nsec))
                    : 0;
  };
  const double now_s = unix_time_s();
  std::vector<std::pair<Path, Clock::duration>> files;
  for (const auto& [path, folder] : folders_) {
    if (changed_s(path, true) < since_s) continue;
    for (const auto& [name, listing] : folder.names) {
      if (const double time_s = changed_s(path / name, false); time_s >= since_s)
        files.emplace_back(path / name, from_s(std::max(0.0, now_s - time_s)));
    }
  }
  std::ranges::stable_sort(files, std::greater(), [](const auto& file) { return file.second; });
  return files;
}

TreeWatcher::~TreeWatcher() { close(inotify_); }

// If this fails, as it does past the kernel's limit on watches, polling still covers the folder.
void TreeWatcher::watch(const Path& path) {
  const int id = inotify_add_watch(inotify_, path.c_str(),
                                   IN_CREATE | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ONLYDIR);
  if (id >= 0) watched_[id] = path;
}

void TreeWatcher::add_folder(const Path& path) {
  const auto [entry, is_new] = folders_.try_emplace(path);
  if (!is_new) return;
  watch(path);
  entry->second.stamp = stamp_of(path);
  entry->second.device = entry->second.stamp.value_or(FileStamp{}).device;
  if (!is_starting_) entry->second.changed_time = Clock::now();
  to_list_.push_back(path);
  if (!is_starting_) active_.push_front(path);
}

void TreeWatcher::note(const Path& path, bool is_folder, Sign sign) {
  Folder& parent = folders_.at(path.parent_path());
  const bool is_new = parent.names.insert_or_assign(path.filename(), parent.listing_number).second;
  if (is_folder) {
    add_folder(path);
    if (is_new && parent.is_old && sign == Sign::kListed) folders_.at(path).is_old = true;
  } else if (!is_starting_ && (sign != Sign::kListed || (is_new && !parent.is_old))) {
    parent.last_sighting = Clock::now();
    parent.newest_name = path.filename();
    sightings_.push_back({path, sign});
  }
}

Clock::time_point TreeWatcher::forget(const Path& path) {
  folders_.at(path.parent_path()).names.erase(path.filename());
  Clock::time_point last_sighting;
  if (!folders_.contains(path)) return last_sighting;
  const auto is_below = [&](const Path& other) {
    return std::ranges::mismatch(path, other).in1 == path.end();
  };
  for (auto folder = folders_.find(path); folder != folders_.end() && is_below(folder->first);
       folder = folders_.erase(folder))
    last_sighting = std::max(last_sighting, folder->second.last_sighting);
  std::erase_if(to_list_, is_below);
  std::erase_if(active_, is_below);
  // A watch would follow its folder out of the tree.
  std::erase_if(watched_, [&](const auto& watch) {
    if (!is_below(watch.second)) return false;
    inotify_rm_watch(inotify_, watch.first);
    return true;
  });
  return last_sighting;
}

void TreeWatcher::handle_event(int id, std::uint32_t mask, std::uint32_t cookie,
                               std::string_view name) {
  constexpr std::chrono::seconds kStillAfter(5);
  if ((mask & IN_Q_OVERFLOW) != 0) {
    for (auto& [path, folder] : folders_) folder.listing_due = Clock::now();
  }
  if ((mask & IN_IGNORED) != 0) watched_.erase(id);
  if (name.empty() || !watched_.contains(id) || !folders_.contains(watched_.at(id))) return;
  const Path path = watched_.at(id) / name;
  folders_.at(watched_.at(id)).had_event = true;
  const Sign written = (mask & IN_CREATE) != 0 ? Sign::kCreated : Sign::kClosed;
  if ((mask & (IN_DELETE | IN_MOVED_FROM)) != 0) {
    if (forget(path) + kStillAfter < Clock::now()) old_cookie_ = cookie;
  } else {
    note(path, (mask & IN_ISDIR) != 0, (mask & IN_MOVED_TO) != 0 ? Sign::kRenamed : written);
    if (cookie != 0 && cookie == old_cookie_ && folders_.contains(path))
      folders_.at(path).is_old = true;
  }
}

void TreeWatcher::read_events() {
  std::array<char, 1 << 14> buffer{};
  for (ssize_t size = 0; (size = read(inotify_, buffer.data(), buffer.size())) > 0;) {
    for (ByteReader events(std::string_view(buffer.data(), size)); events.remaining() > 0;) {
      const int id = events.read<int>();
      const auto [mask, cookie, length] = events.read<std::array<std::uint32_t, 3>>();
      handle_event(id, mask, cookie, events.text(length));
    }
  }
}

// Asking for a few names costs the same in any folder, where a listing does not.
bool TreeWatcher::find_likely_names(const Path& path, Folder& folder) {
  const std::size_t count_before = folder.names.size();
  for (std::string tried; std::exchange(tried, folder.newest_name) != folder.newest_name;) {
    for (const std::string& name : likely_next_names(tried)) {
      std::error_code ignored;
      if (!folder.names.contains(name) && is_regular_file(path / name, ignored))
        note(path / name, false, Sign::kListed);
    }
  }
  return folder.names.size() > count_before;
}

void TreeWatcher::check(const Path& path, Folder& folder) {
  const auto now = Clock::now();
  const auto before = std::exchange(folder.stamp, stamp_of(path));
  if (folder.stamp && folder.stamp != before) {
    if (!before) watch(path);
    std::erase(active_, path);
    active_.push_front(path);
    const bool is_large = folder.names.size() > kNamesPerPart;
    const bool is_explained =
        std::exchange(folder.had_event, false) || (is_large && find_likely_names(path, folder));
    if (!is_explained) folder.changed_time = now;
    const auto due = now + (is_explained ? kSpacingWhenSure : 0) * folder.listing_cost;
    folder.listing_due = std::min(due, folder.listing_due.value_or(due));

  } else if (folder.names.size() > kNamesPerPart && std::ranges::contains(active_, path)) {
    find_likely_names(path, folder);
  }
  if (folder.listing_due && *folder.listing_due <= now && !std::ranges::contains(to_list_, path)) {
    folder.listing_due.reset();
    to_list_.push_back(path);
  }
}

void TreeWatcher::list_some(const Path& path, Folder& folder) {
  const auto start = Clock::now();
  const std::filesystem::directory_iterator end;
  std::error_code error;
  if (folder.listing == end) {
    folder.listing = std::filesystem::directory_iterator(path, error);
    ++folder.listing_number;
    folder.listed_any = folder.listing != end;
    folder.listing_cost = {};
  }
  for (int i = 0; i < kNamesPerPart && !error && folder.listing != end;
       ++i, folder.listing.increment(error)) {
    std::error_code ignored;
    note(folder.listing->path(),
         !folder.listing->is_symlink(ignored) && folder.listing->is_directory(ignored),
         Sign::kListed);
  }
  folder.listing_cost += Clock::now() - start;
  to_list_.pop_front();
  if (!error && folder.listing != end) {
    to_list_.push_back(path);
    return;
  }
  folder.listing = end;
  folder.is_old = false;
  // A share that is not mounted looks empty. Its files must not be new when it comes back.
  const bool is_unmounted =
      !folder.listed_any && folder.stamp.value_or(FileStamp{}).device != folder.device;
  std::vector<Path> gone;
  for (const auto& [name, number] : folder.names) {
    if (number != folder.listing_number && !error && !is_unmounted) gone.push_back(path / name);
  }
  for (const Path& each : gone) forget(each);
  if (folder.newest_name.empty() && !folder.names.empty())
    folder.newest_name = folder.names.rbegin()->first;
  if (start - folder.changed_time < kStampResolution && !folder.listing_due) {
    folder.listing_due = Clock::now() + (kSpacingInDoubt * folder.listing_cost);
  }
}

void TreeWatcher::poll_folders() {
  active_.resize(std::min(active_.size(), kActiveFolders));
  std::vector<Path> paths(active_.begin(), active_.end());
  paths.push_back(root_);
  for (int i = 0; i < kOtherFoldersPerPoll; ++i) {
    const auto next = folders_.upper_bound(cursor_);
    cursor_ = (next == folders_.end() ? folders_.begin() : next)->first;
    paths.push_back(cursor_);
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  for (const Path& path : paths) check(path, folders_.at(path));
}

std::vector<TreeWatcher::Sighting> TreeWatcher::wait() {
  pollfd events{inotify_, POLLIN, 0};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(next_poll_ - Clock::now());
  poll(&events, 1,
       to_list_.empty() ? static_cast<int>(std::max<std::int64_t>(0, left.count())) : 0);
  read_events();
  // What an event has shown goes first.
  if (!sightings_.empty()) return std::exchange(sightings_, {});
  if (Clock::now() >= next_poll_) {
    next_poll_ = Clock::now() + kPollInterval;
    poll_folders();
  }
  if (!to_list_.empty()) list_some(Path(to_list_.front()), folders_.at(to_list_.front()));
  return std::exchange(sightings_, {});
}

std::optional<Path> TreeWatcher::previous_file(const Path& path) const {
  const auto folder = folders_.find(path.parent_path());
  if (folder == folders_.end()) return std::nullopt;
  const auto name = folder->second.names.lower_bound(path.filename());
  if (name == folder->second.names.begin()) return std::nullopt;
  return folder->first / std::prev(name)->first;
}

}  // namespace boldloop
