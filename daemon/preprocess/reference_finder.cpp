#include "preprocess/reference_finder.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "preprocess/artifacts.h"

namespace boldloop {
namespace {

// A fault that lasts this long is not of the run's start.
constexpr int kMostUnsoundVolumes = 10;

Eigen::ArrayXf sound_voxels(const PackedVolume& packed, const Settings& settings) {
  Volume volume = unpacked(packed);
  PaddedVolume padded;
  padded.assign(volume);
  if (const auto slice = find_dark_slice(padded, settings.artifact.slice_drop))
    throw InputError("slice {} has dropped out", *slice);
  volume.voxels = volume.voxels.isFinite().select(volume.voxels, 0);
  if (!(volume.voxels > 0).any()) throw InputError("it is blank");
  return std::move(volume.voxels);
}

[[noreturn]] void refuse_start(const std::string& problem) {
  throw InputError(
      "none of its first kept volumes can be the reference; in the last, {}. Check the export, "
      "raise run.discard_volumes or, if a slice is always dark, set artifact.slice_drop = 0.",
      problem);
}

}  // namespace

std::optional<Reference> ReferenceFinder::offer(const PackedVolume& volume) {
  try {
    const Eigen::ArrayXf voxels = sound_voxels(volume, settings_);
    const bool is_new_grid = !settling_ || settling_->point_count() != voxels.size();
    Settling& settling =
        is_new_grid ? settling_.emplace(settings_.artifact, volume.grid, whole_grid(volume.grid))
                    : *settling_;
    if (!settling.begins_anew(voxels) && !is_new_grid && has_found_) return std::nullopt;
    Reference reference = make_reference(volume, settings_);
    has_found_ = true;
    problem_.clear();
    return reference;
  } catch (const InputError& error) {
    if (has_found_) return std::nullopt;
    problem_ = error.what();
    if (++unsound_count_ >= kMostUnsoundVolumes) refuse_start(problem_);
    return std::nullopt;
  }
}

Reference find_reference(RunReader& run, const Settings& settings, std::vector<PackedVolume>* kept,
                         int* first_index) {
  constexpr int kMostVolumesRead = 50;
  int first = 0, chosen = 0;
  PackedVolume volume = first_kept_volume(run, settings.run.discard_volumes, &first);
  if (first_index != nullptr) *first_index = first;
  ReferenceFinder finder(settings);
  std::optional<Reference> best;
  for (int index = first;; volume = run.next()) {
    if (kept != nullptr) kept->push_back(volume);
    if (auto reference = volume.is_missing() ? std::nullopt : about(run.info.name, [&] {
          return finder.offer(volume);
        })) {
      best = std::move(reference);
      chosen = index;
    }
    ++index;
    if (index == run.info.volume_count || finder.is_done() ||
        (best && index - first >= kMostVolumesRead))
      break;
  }
  if (!best) return about(run.info.name, [&]() -> Reference { refuse_start(finder.problem()); });
  if (chosen > first) {
    spdlog::info("{}: volume {} is the reference, since those before it are unsteady or damaged",
                 run.info.name, chosen);
  }
  best->slice_times_s = run.info.slice_times_s;
  return std::move(*best);
}

}  // namespace boldloop
