#include "plugins/formats/file_set.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <ranges>
#include <regex>

#include "base/error.h"
#include "base/gzip.h"
#include "plugins/formats/anatomy.h"
#include "plugins/formats/foreign.h"
#include "plugins/formats/scan_file.h"
#include "plugins/formats/series_clock.h"
#include "plugins/formats/sidecars.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxFilesInRun = 1'000'000;

std::vector<Path> list_scan_files(const Path& root) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!is_directory(root, error)) return {header_of(root)};
  std::vector<Path> files;
  for (fs::recursive_directory_iterator
           entry(root, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const Path& path = entry->path();
    std::error_code ignored;
    if (entry->is_regular_file(ignored) && !is_temporary(path) && header_of(path) == path)
      files.push_back(path);
    if (files.size() > kMaxFilesInRun)
      throw InputError("holds over {} files. Give one run's folder.", kMaxFilesInRun);
  }
  if (error) throw InputError("cannot be listed ({}). Check the path.", error.message());
  std::ranges::sort(files);
  return files;
}

// The one sidecar of a folder that holds one series of numbered files and no other image.
Path only_sidecar(const std::vector<Path>& files) {
  if (std::ranges::count_if(files, is_sidecar) != 1) return {};
  std::set<Path> names;
  for (const Path& path : files) {
    if (unnumbered(path) != path && !is_sidecar(path)) names.insert(unnumbered(path));
  }
  const Path& sidecar = *std::ranges::find_if(files, is_sidecar);
  return names.size() == 1 && names.begin()->parent_path() == sidecar.parent_path() ? sidecar : "";
}

std::string describe_junk(const std::vector<Path>& junk) {
  constexpr int kMostToTry = 16;
  for (const Path& path : junk | std::views::take(kMostToTry)) {
    if (const std::string format = foreign_format(path); !format.empty())
      return fmt::format("{} files, such as {}, which {}", junk.size(), safe_name(path), format);
  }
  return fmt::format("{} files that are not images, such as {}", junk.size(), safe_name(junk[0]));
}

class FileSetRun final : public RunReader {
 public:
  FileSetRun(const Path& root, const std::string& number, Wanted wanted, const Settings& settings)
      : files_(list_scan_files(root)) {
    info.name = root.string();
    SeriesChoice choice(read_headers(), settings.scanner.echo,
                        [this](int file, int ordinal) { return checksum(file, ordinal); });
    auto& left = choice.narrow(number, wanted, settings);
    notes_.merge(choice.notes);
    StoredSeries& chosen = the_one(left, number);
    for (const std::string& note : notes_) spdlog::info("{}: ignored {}", info.name, note);
    describe(chosen);
    describe_timing(chosen, settings);
    for (auto& [index, pieces] : chosen.volumes) {
      for (const Piece& piece : pieces) ++uses_left_[piece.file()];
      volumes_[index] = std::move(pieces);
    }
  }

  const PackedVolume& next() override {
    const auto volume = volumes_.extract(next_index_++);
    volume_ = {.grid = info.grid, .bytes = {}};
    if (!volume) return volume_;
    for (Piece& piece : volume.mapped()) *piece.mutable_image() = load_image(piece);
    volume_ = about(info.name, [&] { return build_volume(std::move(volume.mapped())); });
    if (is_anatomical_) about(info.name, [&] { refuse_half_head(unpacked(volume_)); });
    return volume_;
  }

 private:
  Pieces read_headers() {
    Pieces all;
    std::vector<Path> junk;
    const Path shared_sidecar = only_sidecar(files_);
    for (int file = 0; file < std::ssize(files_); ++file) {
      const Path& path = files_[file];
      try {
        if (files_.size() > 1 && file_size(path) > 0 && kind_of(path) == FileKind::kUnknown) {
          if (!is_sidecar(path)) junk.push_back(path);
          continue;
        }
        Pieces pieces = read_scan_file(path, dicom_, Depth::kHeaders);
        apply_sidecars(path, pieces, shared_sidecar);
        collect(std::move(pieces), file, all);
      } catch (const InputError& error) {
        if (files_.size() == 1)
          throw InputError("{}{}", path == info.name ? "" : safe_name(path) + ": ", error.what());
        if (damage_.empty()) damage_ = fmt::format("{}: {}", safe_name(path), error.what());
      }
    }
    if (!junk.empty()) notes_.insert(describe_junk(junk));
    return all;
  }

  void collect(Pieces pieces, int file, Pieces& all) {
    for (int ordinal = 0; Piece& piece : pieces) {
      piece.set_file(file);
      piece.set_ordinal(ordinal++);
      if (piece.has_image()) {
        all.push_back(std::move(piece));
        continue;
      }
      notes_.insert(fmt::format("{}: {}", series_name(piece), piece.skip_reason()));
      series_with_others_.insert(piece.series());
    }
  }

  std::uint32_t checksum(int file, int ordinal) {
    std::vector<std::uint32_t>& checksums = checksums_[file];
    if (checksums.empty()) {
      for (const Piece& piece : read_scan_file(files_[file], dicom_, Depth::kVoxels))
        checksums.push_back(crc32_of(piece.image().voxels()));
    }
    if (ordinal >= std::ssize(checksums))
      throw InputError("changed while it was read. Wait for the export to end.");
    return checksums[ordinal];
  }

  StoredSeries& the_one(std::list<StoredSeries>& left, const std::string& number) const {
    if (left.empty()) {
      if (!damage_.empty()) throw InputError("{}", damage_);
      if (notes_.empty()) throw InputError("is empty. Give a run's file or folder.");
      throw InputError("holds no usable run. It ignored {}", fmt::join(notes_, "; "));
    }
    const bool is_found = number.empty() || left.front().answers_to(number);
    if (is_found && left.size() == 1) {
      if (left.front().problem.empty()) return left.front();
      throw InputError("{}", damage_.empty() ? left.front().problem : damage_);
    }
    std::vector<std::string> names;
    for (const StoredSeries& each : left) {
      const Piece& first = each.series.identity();
      names.push_back(fmt::format(
          "series {} ({}{})", each.number,
          each.problem.empty() ? fmt::format("{} volumes", each.volumes.size()) : "unreadable",
          first.series_number() > 0 ? "" : ", from " + safe_name(files_[first.file()])));
    }
    throw InputError(
        "holds {}. Choose one by its number, as {}#{}, or give it a folder of its own.{}",
        fmt::join(names, ", "), info.name, left.front().number,
        is_found || notes_.empty() ? "" : fmt::format(" It ignored {}", fmt::join(notes_, "; ")));
  }

  void describe_timing(const StoredSeries& chosen, const Settings& settings) {
    const auto& volumes = chosen.volumes;
    SeriesClock clock;
    for (const auto& [index, pieces] : volumes) clock.add(index, pieces);
    // A multiband run's first volume may carry the times of its calibration.
    const Pieces &first = volumes[0].pieces, &second = volumes[volumes.size() > 1 ? 1 : 0].pieces;
    TimingProblems problems{"", first.front().slice_times_problem()};
    try {
      info.tr_s = clock.tr_s();
    } catch (const InputError& error) {
      problems.tr = error.what();
    }
    const double tr_s = settings.run.tr_s > 0 ? settings.run.tr_s : info.tr_s;
    if (settings.run.tr_s <= 0 && problems.tr.empty() && volumes.size() > 1) {
      if (const std::string remark = clock.remark(tr_s); !remark.empty())
        spdlog::warn("{}: {}", info.name, remark);
    }
    info.slice_times_s = slice_times_s(second, tr_s);
    if (info.slice_times_s.empty()) info.slice_times_s = slice_times_s(first, tr_s);
    // These were stated, not measured, so they are worth a word if they are wrong.
    if (const Piece& file = first.front(); info.slice_times_s.empty() && file.key_recurs())
      info.slice_times_s.assign(file.slice_times_s().begin(), file.slice_times_s().end());
    settle_timing(problems, settings, info);
  }

  void describe(const StoredSeries& chosen) {
    const auto& volumes = chosen.volumes;
    const PackedVolume first = build_volume(volumes.front().pieces);
    info.grid = first.grid;
    info.volume_count = volumes.back().index + 1;
    info.space = static_cast<StatedSpace>(chosen.series.identity().space());
    info.vendor = chosen.series.identity().vendor();
    info.format = chosen.series.identity().format();
    for (const auto& [index, pieces] : volumes) {
      const PackedVolume volume = build_volume(pieces);
      if (!same_sampling(volume.grid, info.grid)) {
        throw InputError("volume {} has {}, unlike the first. Give each run a folder of its own.",
                         index, boldloop::describe(volume.grid));
      }
      info.has_one_scaling = info.has_one_scaling && volume.is_scaled_like(first);
    }

    const auto gap = std::ranges::adjacent_find(
        volumes, [](const auto& a, const auto& b) { return b.index > a.index + 1; });
    info.damage = damage_;
    if (const std::string doubt = chosen.series.numbering_doubt(); !doubt.empty())
      spdlog::warn("{}: {}", info.name, doubt);
    if (gap != volumes.end() && damage_.empty()) {
      info.damage = fmt::format("volume {} (from 0) is missing or lacks slices. Export it again.",
                                gap->index + 1);
    }
    if (const int lost_count = volumes.front().index; lost_count > 0) {
      spdlog::warn(
          "{}: begins with the scanner's volume {} (from 0). train and decode count from volume 0 "
          "all the same, but what convert and preprocess write begins that many TRs into the run.",
          info.name, lost_count);
    }
    is_anatomical_ = chosen.series.identity().skip_reason() == kAnatomical;
    if (is_anatomical_) {
      refuse_uncopied_slices(volumes.front().pieces, info.grid.size.z(),
                             series_with_others_.contains(chosen.series.identity().series()));
    }
    if (info.damage.empty() && chosen.series.has_partial_volume())
      spdlog::warn("{}: left out a first or last volume that is not whole.", info.name);
  }

  // A file's pieces are kept until each has been used, so that no file is read twice.
  pb::Volume load_image(const Piece& header) {
    const Path& path = files_[header.file()];
    if (!loaded_.contains(header.file())) {
      loaded_[header.file()] = about(info.name + ": " + safe_name(path),
                                     [&] { return read_scan_file(path, dicom_, Depth::kVoxels); });
    }
    Pieces& pieces = loaded_[header.file()];
    if (header.ordinal() >= std::ssize(pieces) ||
        pieces[header.ordinal()].image().voxels().empty()) {
      throw InputError("{}: {} changed while it was read. Wait for the export to end.", info.name,
                       safe_name(path));
    }
    pb::Volume image = std::move(*pieces[header.ordinal()].mutable_image());
    if (--uses_left_[header.file()] == 0) loaded_.erase(header.file());
    return image;
  }

  std::vector<Path> files_;
  DicomParser dicom_;
  std::set<std::string> notes_;
  std::set<std::uint64_t> series_with_others_;  // Images that are of no use, such as the phase.
  std::string damage_;
  bool is_anatomical_ = false;
  std::map<int, Pieces> volumes_;
  std::map<int, Pieces> loaded_;
  std::map<int, int> uses_left_;
  std::map<int, std::vector<std::uint32_t>> checksums_;
  PackedVolume volume_;
  int next_index_ = 0;
};

}  // namespace

std::unique_ptr<RunReader> open_file_set(const Path& path, Wanted wanted,
                                         const Settings& settings) {
  static const std::regex numbered(R"((.{1,4096})#(\d{1,10}(?:\.\d{1,9})?))");
  const std::string text = path.string();
  std::smatch parts;
  std::error_code ignored;
  const bool has_number = !exists(path, ignored) && std::regex_match(text, parts, numbered);
  return about(text, [&] {
    return std::make_unique<FileSetRun>(has_number ? parts.str(1) : text,
                                        has_number ? parts.str(2) : "", wanted, settings);
  });
}

}  // namespace boldloop
