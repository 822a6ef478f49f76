#include "plugins/formats/file_set.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <list>
#include <regex>

#include "base/error.h"
#include "plugins/formats/scan_file.h"
#include "plugins/formats/series.h"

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

struct Candidate {
  Series series;
  std::vector<Series::WholeVolume> volumes;
};

class FileSetRun final : public RunReader {
 public:
  FileSetRun(const Path& root, int series_number, const Settings& settings)
      : files_(list_scan_files(root)) {
    info.name = root.string();
    std::list<Candidate> candidates = sort_into_series(read_headers(), settings.scanner.echo);
    Candidate& chosen = choose(candidates, series_number, settings);
    for (const std::string& note : notes_) spdlog::info("{}: ignored {}", info.name, note);
    describe(chosen);
    for (auto& [index, pieces] : chosen.volumes) {
      for (const Piece& piece : pieces) ++uses_left_[piece.file()];
      volumes_[index] = std::move(pieces);
    }
  }

  const PackedVolume& next() override {
    const auto volume = volumes_.extract(next_index_++);
    volume_ = {.grid = info.grid, .bytes = {}};
    if (!volume) return volume_;
    for (Piece& piece : volume.mapped()) piece = with_voxels(piece);
    volume_ = about(info.name, [&] { return build_volume(std::move(volume.mapped())); });
    return volume_;
  }

 private:
  Pieces read_headers() {
    Pieces all;
    std::vector<std::string> junk;
    for (int file = 0; file < std::ssize(files_); ++file) {
      const Path& path = files_[file];
      try {
        if (files_.size() > 1 && file_size(path) > 0 && kind_of(path) == FileKind::kUnknown) {
          junk.push_back(safe_name(path));
          continue;
        }
        for (int ordinal = 0; Piece & piece : read_scan_file(path, dicom_, Depth::kHeaders)) {
          piece.set_file(file);
          piece.set_ordinal(ordinal++);
          if (piece.has_image())
            all.push_back(std::move(piece));
          else
            notes_.insert(fmt::format("{}: {}", series_name(piece), piece.skip_reason()));
        }
      } catch (const InputError& error) {
        if (files_.size() == 1)
          throw InputError("{}{}", path == info.name ? "" : safe_name(path) + ": ", error.what());
        if (damage_.empty()) damage_ = fmt::format("{}: {}", safe_name(path), error.what());
      }
    }
    if (!junk.empty())
      notes_.insert(
          fmt::format("{} files that are not images, such as {}", junk.size(), junk.front()));
    return all;
  }

  std::list<Candidate> sort_into_series(Pieces pieces, int echo) {
    std::ranges::stable_sort(pieces, {}, &Piece::series_number);
    std::list<Candidate> candidates;
    for (Piece& piece : pieces) {
      // The newest is nearly always the one.
      auto owner = std::ranges::find_if(
          candidates, [&](const Candidate& each) { return each.series.owns(piece); });
      if (owner == candidates.end())
        owner = candidates.insert(candidates.begin(), {Series(piece, echo), {}});
      owner->series.add(std::move(piece));
    }
    candidates.reverse();
    candidates.remove_if([&](Candidate& each) {
      try {
        each.series.settle();
        each.volumes = each.series.take_whole();
        if (each.volumes.empty())
          throw InputError("has no whole volume. Check that every slice was exported.");
        build_volume(each.volumes.front().pieces);
        return false;
      } catch (const InputError& error) {
        notes_.insert(fmt::format("{}: {}", each.series.name(), error.what()));
        return true;
      }
    });
    return candidates;
  }

  Candidate& choose(std::list<Candidate>& candidates, int number, const Settings& settings) {
    const auto prefer = [&](std::string_view reason, auto is_wanted) {
      if (std::ranges::none_of(candidates, is_wanted)) return false;
      candidates.remove_if([&](const Candidate& each) {
        if (!is_wanted(each) && !reason.empty())
          notes_.insert(fmt::format("{}: {}", each.series.name(), reason));
        return !is_wanted(each);
      });
      return true;
    };
    if (candidates.empty()) {
      if (!damage_.empty()) throw InputError("{}", damage_);
      if (notes_.empty()) throw InputError("is empty. Give a run's file or folder.");
      throw InputError("holds no usable run. It ignored {}", fmt::join(notes_, "; "));
    }

    const bool has_number = prefer("", [&](const Candidate& each) {
      return number == 0 || each.series.identity().series_number() == number;
    });
    prefer("it is a single volume", [](const Candidate& each) { return each.volumes.size() > 1; });
    prefer("it is the other half of a MoCo pair", [&](const Candidate& each) {
      return each.series.identity().is_moco() == (settings.scanner.moco == "corrected");
    });
    if (has_number && candidates.size() == 1) return candidates.front();
    std::vector<std::string> names;
    for (const Candidate& each : candidates)
      names.push_back(fmt::format("{} ({} volumes)", each.series.name(), each.volumes.size()));
    throw InputError(
        "holds {}. Choose one by its number, as FOLDER#NUMBER, or give it a folder of its own.",
        fmt::join(names, ", "));
  }

  void describe(const Candidate& chosen) {
    const auto& volumes = chosen.volumes;
    const PackedVolume first = build_volume(volumes.front().pieces);
    info.grid = first.grid;
    info.volume_count = volumes.back().index + 1;
    info.tr_s = chosen.series.tr_s();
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
    // A multiband run's first volume may carry the times of its calibration.
    if (volumes.size() > 1) info.slice_times_s = slice_times_s(volumes[1].pieces, info.tr_s);
    if (info.slice_times_s.empty())
      info.slice_times_s = slice_times_s(volumes[0].pieces, info.tr_s);

    const auto gap = std::ranges::adjacent_find(
        volumes, [](const auto& a, const auto& b) { return b.index > a.index + 1; });
    info.damage = damage_;
    if (const std::string doubt = chosen.series.numbering_doubt(); !doubt.empty())
      spdlog::warn("{}: {}", info.name, doubt);
    if (gap != volumes.end() && damage_.empty()) {
      info.damage = fmt::format("volume {} (from 0) is missing or lacks slices. Export it again.",
                                gap->index + 1);
    }
    if (volumes.front().index > 0)
      spdlog::warn("{}: the scanner's first {} volumes are not there.", info.name,
                   volumes.front().index);
    if (info.damage.empty() && chosen.series.has_partial_volume())
      spdlog::warn("{}: left out a first or last volume that is not whole.", info.name);
  }

  // A file's pieces are kept until each has been used, so that no file is read twice.
  Piece with_voxels(const Piece& header) {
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
    Piece piece = std::move(pieces[header.ordinal()]);
    if (--uses_left_[header.file()] == 0) loaded_.erase(header.file());
    return piece;
  }

  std::vector<Path> files_;
  DicomDecoder dicom_;
  std::set<std::string> notes_;
  std::string damage_;
  std::map<int, Pieces> volumes_;
  std::map<int, Pieces> loaded_;
  std::map<int, int> uses_left_;
  PackedVolume volume_;
  int next_index_ = 0;
};

}  // namespace

std::unique_ptr<RunReader> open_file_set(const Path& path, const Settings& settings) {
  static const std::regex numbered(R"((.{1,4096})#(\d{1,9}))");
  const std::string text = path.string();
  std::smatch parts;
  std::error_code ignored;
  const bool has_number = !exists(path, ignored) && std::regex_match(text, parts, numbered);
  return about(text, [&] {
    return std::make_unique<FileSetRun>(has_number ? parts.str(1) : text,
                                        has_number ? std::stoi(parts[2]) : 0, settings);
  });
}

}  // namespace boldloop
