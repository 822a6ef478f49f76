#include "plugins/sources/folder/folder_source.h"

#include <fcntl.h>
#include <unistd.h>

#include <ranges>
#include <thread>

#include "base/error.h"
#include "plugins/formats/scan_file.h"
#include "plugins/formats/sidecars.h"
#include "plugins/sources/folder/fill_judge.h"
#include "plugins/sources/intake.h"

namespace boldloop {
namespace {

using Sign = TreeWatcher::Sign;

// A file that cannot be read is tried again whenever it changes. After the first of these it is
// reported and looked at less often, and after the second only an event brings it back.
constexpr std::chrono::seconds kReportAfter(2);
constexpr std::chrono::minutes kForgetAfter(10);
constexpr std::chrono::milliseconds kRetryInterval(4), kSlowRetryInterval(500);

Path checked_root(const std::string& url) {
  std::error_code error;
  Path root = std::filesystem::canonical(url.substr(url.find(':') + 1), error);
  if (error || !is_directory(root, error) || access(root.c_str(), R_OK | X_OK) != 0) {
    throw InputError("{}: is not a folder that can be read. Create or mount it first.", url);
  }
  return root;
}

// Watches and reads on a thread of its own, because a share can block for seconds.
class FolderSource final : public Source {
 public:
  FolderSource(const std::string& url, const SourceContext& context)
      : root_(checked_root(url)), watcher_(root_), intake_(context) {
    about(url, [&] { dicom_.start(); });
    thread_ =
        std::jthread([this, since_s = context.since_unix_time_s](const std::stop_token& stop) {
          if (since_s) take_backlog(*since_s, stop);
          watch(stop);
        });
  }

  [[nodiscard]] std::string url() const override { return "folder:" + root_.string(); }

 private:
  struct Unread {
    Sign sign = Sign::kListed;
    std::optional<FileStamp> stamp;
    Clock::time_point changed_time, next_look;
    std::string problem;  // Empty if it has yet to be tried as it is now.
    bool is_reported = false;
    std::optional<Clock::time_point> came_time = std::nullopt;  // If before the daemon started.
  };

  void take_backlog(double since_s, const std::stop_token& stop) {
    const auto start = Clock::now();
    for (const auto& [path, age] : watcher_.files_since(since_s)) {
      if (is_temporary(path) || is_sidecar(path) || stop.stop_requested()) continue;
      Unread file{Sign::kListed, stamp_of(path), start - age, start, "", false, start - age};
      if (!look_at(path, file, stop)) unread_[path] = file;
    }
  }

  void watch(const std::stop_token& stop) {
    // Said again and again, so that the run's own alarm does not hide its cause.
    constexpr std::chrono::seconds kRemindAfter(4);
    for (Clock::time_point next_reminder; !stop.stop_requested();) {
      for (const auto& [path, sign] : watcher_.wait()) {
        if (is_temporary(path) || is_sidecar(path)) continue;
        // A file that has only been created is about to be written to.
        unread_[path] = {
            sign,
            {},
            Clock::now(),
            Clock::now() + (sign == Sign::kCreated ? kRetryInterval : Clock::duration()),
            ""};
      }
      if (!watcher_.is_root_there() && Clock::now() >= next_reminder) {
        next_reminder = Clock::now() + kRemindAfter;
        intake_.post_notice(NoticeKind::kStalled,
                            "the export folder has disappeared. Mount or create it again.");
      }
      for (auto file = unread_.begin(); file != unread_.end() && !stop.stop_requested();) {
        file = look_at(file->first, file->second, stop) ? unread_.erase(file) : std::next(file);
      }
    }
  }

  // Returns whether the file is done with.
  bool look_at(const Path& path, Unread& file, const std::stop_token& stop) {
    const auto now = Clock::now();
    if (now < file.next_look) return false;
    const auto stamp = stamp_of(path);
    std::error_code ignored;
    if (is_directory(path, ignored))
      intake_.post_notice(NoticeKind::kIgnored,
                          "a link to a folder, which is not followed. Watch the folder itself.");
    if (!stamp || !is_regular_file(path, ignored)) return true;
    if (const auto used = used_halves_.find(path);
        used != used_halves_.end() && used->second == *stamp)
      return true;
    if (std::exchange(file.stamp, stamp) != stamp) {
      file.changed_time = now;
      file.problem.clear();
    }
    const auto still_for = now - file.changed_time;
    try {
      if (file.problem.empty() && fill_.is_filled(path, stamp->size, file.sign, still_for)) {
        take(header_of(path), file.came_time.value_or(now), stop);
        return true;
      }
    } catch (const std::exception& error) {
      file.problem = error.what();
    }

    if (!file.problem.empty() && still_for >= kReportAfter &&
        !std::exchange(file.is_reported, true)) {
      intake_.post_notice(NoticeKind::kIgnored,
                          fmt::format("{}: {}", safe_name(path), file.problem));
    }
    file.next_look = now + (still_for < kReportAfter ? kRetryInterval : kSlowRetryInterval);
    return still_for > kForgetAfter;
  }

  // Where a run overwrites the last one's pairs of files, a new half must not be read with an old.
  [[nodiscard]] std::map<Path, FileStamp> new_halves(const Path& header) const {
    constexpr std::int64_t kMaxLagNs = 60'000'000'000;
    const auto voxels = voxels_of(header);
    if (!voxels) return {};
    std::map<Path, FileStamp> halves;
    for (const Path& half : {header, *voxels}) halves[half] = stamp_of(half).value_or(FileStamp{});
    const auto is_used = [&](const auto& half) {
      return used_halves_.contains(half.first) && used_halves_.at(half.first) == half.second;
    };
    if (std::ranges::any_of(halves, is_used) ||
        std::abs(halves[header].modified_ns - halves[*voxels].modified_ns) > kMaxLagNs) {
      throw InputError("the other file of its pair is an old one. Export both.");
    }
    return halves;
  }

  void take(const Path& path, Clock::time_point time, const std::stop_token& stop) {
    const auto halves = new_halves(path);
    Pieces pieces = read_scan_file(path, dicom_, Depth::kVoxels);
    if (used_halves_.size() > 2 * std::size_t{kMaxRunVolumes}) used_halves_.clear();
    // As they are now, since one may have been finished between the look and the reading.
    for (const auto& [half, stamp] : halves) used_halves_[half] = stamp_of(half).value_or(stamp);

    if (is_early_in_series(pieces.front())) apply_sidecars(path, pieces);
    if (is_of_a_run(pieces.front()) && std::exchange(is_first_series_, false))
      catch_up(path, pieces.front(), stop);
    intake_.post(std::move(pieces), time, stop);
  }

  // Only these look for sidecars, since asking a share for a name takes time.
  bool is_early_in_series(const Piece& piece) {
    constexpr int kEarlyCount = 3;
    if (std::exchange(last_series_, piece.series()) != piece.series() || piece.image().index() <= 1)
      count_in_series_ = 0;
    return count_in_series_++ < kEarlyCount;
  }

  // The daemon may have been started in mid-run. Its earlier files then come just before by name.
  void catch_up(const Path& path, const Piece& live, const std::stop_token& stop) {
    constexpr int kMaxStrangers = 8;
    if (live.image().index() == 0 && live.instance() <= 1) return;
    std::vector<Path> earlier;
    int strangers = 0;
    for (auto file = watcher_.previous_file(path); file && strangers < kMaxStrangers;
         file = watcher_.previous_file(*file)) {
      if (is_sidecar(*file)) continue;
      const Pieces pieces = read_or_nothing(*file, Depth::kHeaders);
      const bool is_of_run = !pieces.empty() && pieces.front().series() == live.series();
      strangers = is_of_run ? 0 : strangers + 1;
      if (is_of_run) earlier.push_back(*file);
    }
    for (const Path& file : earlier | std::views::reverse) {
      // Their age makes them stale, so that they feed the baseline but earn no feedback.
      const auto age = std::chrono::system_clock::now().time_since_epoch() -
                       std::chrono::nanoseconds(stamp_of(file).value_or(FileStamp{}).modified_ns);
      intake_.post(read_or_nothing(file, Depth::kVoxels), Clock::now() - std::max(age, {}), stop);
    }
  }

  Pieces read_or_nothing(const Path& path, Depth depth) {
    try {
      std::error_code ignored;
      if (!is_regular_file(path, ignored)) return {};
      Pieces pieces = read_scan_file(path, dicom_, depth);
      apply_sidecars(path, pieces);
      return pieces;
    } catch (const std::exception&) {
      return {};
    }
  }

  Path root_;
  TreeWatcher watcher_;
  DicomParser dicom_;
  Intake intake_;
  std::map<Path, Unread> unread_;
  std::map<Path, FileStamp> used_halves_;
  FillJudge fill_;
  bool is_first_series_ = true;
  std::uint64_t last_series_ = 0;
  int count_in_series_ = 0;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Source> open_folder_source(const std::string& url, const SourceContext& context) {
  return std::make_unique<FolderSource>(url, context);
}

}  // namespace boldloop
