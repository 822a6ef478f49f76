#include "console/brain.h"

#include <fmt/core.h>

#include "base/statistics.h"
#include "decode/maps.h"
#include "preprocess/motion.h"
#include "preprocess/status.h"
#include "session/record/history.h"
#include "volume/mask.h"

namespace boldloop {
namespace {

float share_below(const Eigen::ArrayXf& values, double share) {
  return std::max(quantile<float>({values.begin(), values.end()}, share), 1e-20F);
}

// Rounded, in the order of upright(grid).
std::string as_bytes(const Eigen::ArrayXf& values, const Grid& grid) {
  const Grid target = upright(grid);
  const Eigen::Matrix<int, 3, 4> steps =
      voxel_map(target, grid).affine().array().round().cast<int>();
  std::string bytes(values.size(), 0);
  for (int i = 0; i < values.size(); ++i) {
    const Eigen::Vector3i voxel =
        (steps.leftCols<3>() * target.voxel_at(i).matrix()) + steps.col(3);
    bytes[i] = static_cast<char>(std::lrint(values[grid.index_of(voxel)]));
  }
  return bytes;
}

// One of its own voxels, since the centre of a region with two sides lies between them.
Eigen::Array3i middle_of(const Mask& region, const Grid& grid) {
  Eigen::Array3d centre = Eigen::Array3d::Zero();
  for (const int index : region) centre += grid.voxel_at(index).cast<double>() / std::ssize(region);
  return grid.voxel_at(std::ranges::min(region, {}, [&](int index) {
    return (grid.voxel_at(index).cast<double>() - centre).square().sum();
  }));
}

}  // namespace

void Brain::take(const pb::Prediction& prediction, const PackedVolume& volume,
                 const std::shared_ptr<const Model>& model, double task_response) {
  if (prediction.run() != prediction_.run() || model != model_) maps_ = {};
  if (std::exchange(model_, model) != model && model)
    brain_resampler_.emplace(model->reference.volume.grid, model->reference.brain, 0);
  prediction_ = prediction;
  volume_ = volume;
  padded_.assign(volume_);
  whole_.resize(0);
  if (model_ && brain_resampler_ && !prediction.motion().empty() &&
      prediction.status() != name_of(Status::kArtifact))
    maps_.add(aligned(*brain_resampler_), prediction.time_s(), task_response);
}

Eigen::ArrayXf Brain::aligned(Resampler& resampler) const {
  const Grid& grid = model_->reference.volume.grid;
  Motion motion;
  if (prediction_.motion_size() == 6)
    motion = {Eigen::Vector3d(prediction_.motion().data()),
              Eigen::Vector3d(&prediction_.motion()[3])};
  Stopwatch unused;
  resampler.resample(padded_, volume_.grid, voxel_map(grid, volume_.grid, to_pose(motion, grid)),
                     unused);
  return resampler.values();
}

std::optional<double> Brain::temporal_snr() const {
  const Eigen::ArrayXf ratios = maps_.temporal_snrs();
  return ratios.size() > 0 ? std::optional<double>(share_below(ratios, 0.5)) : std::nullopt;
}

Eigen::ArrayXf Brain::weights(unsigned class_index, std::string& legend) const {
  if (model_->readouts.empty() || class_index >= map_names(*model_).size()) return {};
  const TrainedReadout& trained = prediction_.baseline() == name_of(BaselineKind::kRest)
                                      ? model_->readouts.front()
                                      : model_->readouts.back();
  const Eigen::ArrayXf own = weight_maps(*model_, trained.weights).col(class_index);
  Eigen::ArrayXf map = Eigen::ArrayXf::Zero(model_->reference.volume.voxels.size());
  map(trained.voxels) = own / share_below(own.abs(), 0.8);
  legend += fmt::format(" Orange counts for {}, blue against.", map_names(*model_)[class_index]);
  return map;
}

Eigen::ArrayXf Brain::overlay(const pb::BrainRequest& request, std::string& legend) const {
  constexpr float kLowestT = 3.1F, kFullT = 6;
  const Reference& reference = model_->reference;
  Eigen::ArrayXf map = Eigen::ArrayXf::Zero(reference.volume.voxels.size());
  if (request.overlay() == "weights") return weights(request.class_index(), legend);
  if (request.overlay() == "mask") {
    map(model_->mask) = -0.25F;
    if (!model_->readouts.empty()) map(model_->readouts.front().voxels) = 0.6F;
    legend += model_->readouts.empty() ? " Blue: the mask."
                                       : " Blue: the mask. Orange: the decoder's voxels.";
    return map;
  }
  if (request.overlay() == "regions" && !reference.regions.empty()) {
    for (std::size_t i = 0; i < reference.regions.size(); ++i)
      map(reference.regions[i]) = i == 0 ? 0.7F : -0.7F;
    legend += reference.regions.size() > 1 ? " Orange: the first region. Blue: the second."
                                           : " Orange: the region.";
    return map;
  }
  const Eigen::ArrayXf t =
      request.overlay() == "activation" ? maps_.task_t_values() : Eigen::ArrayXf();
  if (t.size() == 0) return {};
  map(reference.brain) = (t.abs() > kLowestT).select(t / kFullT, 0);
  legend +=
      fmt::format(" Task against rest in this run, |t| > {}: orange up, blue down.", kLowestT);
  return map;
}

pb::BrainView Brain::view(const pb::BrainRequest& request, bool is_blind) {
  constexpr float kFullDifference = 0.2F;
  pb::BrainView view;
  if (volume_.is_missing()) return view;
  const Grid& grid = model_ ? model_->reference.volume.grid : volume_.grid;
  if (whole_.size() == 0) {
    Resampler resampler(grid, whole_grid(grid), 0);
    whole_ = model_ ? aligned(resampler) : unpacked(volume_).voxels;
    whole_ = whole_.isFinite().select(whole_, 0);
  }
  std::string legend = fmt::format("Volume {} of run {}.", prediction_.volume(), prediction_.run());
  Eigen::ArrayXf image = whole_ / share_below(whole_, 0.995);
  if (model_ && request.image() == "difference") {
    const Reference& reference = model_->reference;
    const Eigen::ArrayXf scaled = whole_ / std::max(whole_(reference.brain).mean(), 1e-20F);
    image =
        0.5F +
        ((scaled - (reference.volume.voxels / reference.volume.voxels(reference.brain).mean())) /
         (2 * kFullDifference));
    legend = fmt::format("Volume {} less the reference, ±{:.0f}%.", prediction_.volume(),
                         100 * kFullDifference);
  }
  view.set_image(as_bytes(255 * image.max(0).min(1), grid));
  // It could be held against the feedback.
  const bool is_withheld = is_blind && request.overlay() == "activation" &&
                           run_type_named(prediction_.run_type()) == RunType::kFeedback;
  const Eigen::ArrayXf map = model_ && !is_withheld ? overlay(request, legend) : Eigen::ArrayXf();
  if (map.size() > 0) {
    view.set_overlay(as_bytes(127 * map.max(-1).min(1), grid));
  } else if (request.overlay() != "none") {
    legend += is_withheld ? " The activation is withheld while blinded."
                          : " There is no such overlay yet.";
  }
  view.set_legend(legend);
  const Grid shown = upright(grid);
  for (int axis = 0; axis < 3; ++axis) {
    view.add_size(shown.size[axis]);
    view.add_voxel_mm(shown.voxel_mm()[axis]);
  }
  if (map.size() > 0 && request.overlay() == "regions") {
    const Eigen::Array3i voxel =
        nearest_voxel(voxel_map(grid, shown), middle_of(model_->reference.regions.front(), grid));
    for (int axis = 0; axis < 3; ++axis) view.add_focus((voxel[axis] + 0.5) / shown.size[axis]);
  }
  return view;
}

}  // namespace boldloop
