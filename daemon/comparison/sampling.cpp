#include "comparison/sampling.h"

#include "base/error.h"
#include "comparison/offline/cleaner.h"
#include "comparison/offline/volume_filters.h"
#include "volume/mask.h"

namespace boldloop {
namespace {

// Upright, around the template's brain.
Grid template_grid(const Volume& brain, const std::vector<double>& voxel_mm) {
  constexpr double kMarginMm = 8;
  if (voxel_mm.size() != 3)
    throw InputError("offline.normalise_mm has {} values. Give three voxel sizes.",
                     voxel_mm.size());
  Eigen::AlignedBox3d box;
  for (int i = 0; i < brain.voxels.size(); ++i) {
    if (brain.voxels[i] > 0) box.extend(brain.grid.voxel_at(i).cast<double>().matrix());
  }
  box.transform(brain.grid.to_world);
  const Eigen::Vector3d step_mm(voxel_mm.data());
  return checked_grid(
      ((box.sizes().array() + (2 * kMarginMm)) / step_mm.array()).cast<std::int64_t>() + 1,
      Eigen::Translation3d(box.min().array() - kMarginMm) * Eigen::Scaling(step_mm));
}

// Returns the old grid, in the template's coordinates.
Grid move_to_template(PreparedRuns& prepared) {
  Model& model = prepared.model;
  Reference& reference = model.reference;
  reference.volume = prepared.fit->in_template(reference.volume);
  const Grid from = reference.volume.grid;
  const Grid to = template_grid(prepared.fit->brain, model.settings.offline.normalise_mm);
  for (Mask* mask : {&model.mask, &prepared.regions, &reference.brain})
    *mask = mask_on_grid(mask_image(*mask, from), to);
  if (model.mask.empty())
    throw InputError("the mask has no voxel on the template's grid. Give a larger one.");
  reference.volume = {to, VolumeFilters(from, to, with({}, {{"preprocess.fwhm_mm", "0"}}))
                              .apply(reference.volume.voxels)};
  return from;
}

}  // namespace

std::unique_ptr<PreparedRuns> prepare_for_comparison(const TrainingData& data,
                                                     const Settings& settings) {
  if (is_regression(settings))
    throw InputError(
        "labels.target is for train alone, since comparisons are of classes. Leave it out.");
  auto prepared = std::make_unique<PreparedRuns>(data, settings);
  const Model& model = prepared->model;
  Model native = model;
  std::vector<VolumeFilters> filters;
  if (needs_volume_filters(settings)) {
    native.mask = whole_grid(native.reference.volume.grid);
    native.settings.preprocess.fwhm_mm = 0;
    const Grid from = settings.offline.normalise_mm.empty() ? native.reference.volume.grid
                                                            : move_to_template(*prepared);
    filters.assign(data.runs.size(), {from, model.reference.volume.grid, settings});
  }
  prepared->measure(data, [&](const Readers& readers) {
    return measure_runs(native, readers, [&](int run, Measurement& volume) {
      if (!filters.empty())
        volume.values = filters[run].apply(std::move(volume.values))(model.mask).eval();
    });
  });
  return prepared;
}

Samples comparison_samples(const PreparedRuns& prepared) {
  const auto& offline = prepared.model.settings.offline;
  const BaselineKind baseline =
      prepared.can_follow_rest() ? BaselineKind::kRest : BaselineKind::kRunning;
  Samples samples =
      collect_samples(prepared, offline.whole_run ? whole_run_cleaner(prepared)
                                                  : causal_cleaner(prepared, baseline))
          .samples;
  scale_to_length(samples, offline.vector_length);
  return samples;
}

void scale_to_length(Samples& samples, double length) {
  if (length == 0) return;
  const auto scale = [&](Eigen::ArrayXf& features) {
    features = static_cast<float>(length) * features.matrix().normalized();
  };
  std::ranges::for_each(samples.features, scale);
  std::ranges::for_each(samples.background, scale, &Background::features);
}

Folds comparison_folds(const Samples& samples, const Settings& settings) {
  const bool has_halves = settings.compare.split == "halves";
  Folds folds = has_halves ? Folds{true, make_halves(samples)}
                           : make_folds(samples, samples.all(), std::numeric_limits<int>::max());
  if (!folds.list.empty()) return folds;
  throw InputError("nothing can be held out: {}. Add a run.",
                   has_halves ? "each half of the runs needs every class"
                              : "each class needs at least two blocks that are apart in time");
}

}  // namespace boldloop
