#include "preprocess/trials.h"

#include "design/response.h"

namespace boldloop {
namespace {

// A longer trial is judged by its end.
constexpr double kWindowSeconds = 60;
constexpr int kNoVolume = -2, kFewestSteps = 3;

}  // namespace

TrialResponses::TrialResponses(Settings::Glm glm, double tr_s, Eigen::Index voxel_count)
    : glm_(std::move(glm)),
      tr_s_(tr_s),
      volumes_(Eigen::ArrayXi::Constant(2 + static_cast<int>(kWindowSeconds / tr_s), kNoVolume)),
      changes_(Eigen::MatrixXf::Zero(voxel_count, volumes_.size())),
      design_(volumes_.size(), 2),
      weights_(volumes_.size()),
      noise_variance_(Eigen::ArrayXf::Zero(voxel_count)),
      t_values_(voxel_count) {}

bool TrialResponses::push(const Eigen::ArrayXf& change, int volume_index, bool is_sound,
                          const Schedule& schedule) {
  if (is_sound) remember(change, volume_index);
  const int trial = schedule.at(volume_index).trial;
  return trial != kNoTrial && step_count_ >= kFewestSteps &&
         estimate(trial, volume_index, schedule);
}

void TrialResponses::forget() {
  volumes_.setConstant(kNoVolume);
  step_count_ = 0;
}

// The noise is judged from steps between volumes, in which the slow response hardly shows.
void TrialResponses::remember(const Eigen::ArrayXf& change, int volume_index) {
  if (volume_index > 0 && volumes_[slot_of(volume_index - 1)] == volume_index - 1) {
    const auto steps = change - changes_.col(slot_of(volume_index - 1)).array();
    noise_variance_ += ((steps.square() / 2) - noise_variance_) / static_cast<float>(++step_count_);
  }
  volumes_[slot_of(volume_index)] = volume_index;
  changes_.col(slot_of(volume_index)) = change;
}

bool TrialResponses::estimate(int trial, int last_volume, const Schedule& schedule) {
  const auto& trials = schedule.trials();
  double whole_energy = 0;
  design_.setZero();
  for (int volume = std::max(0, last_volume + 1 - static_cast<int>(volumes_.size()));
       volume <= last_volume; ++volume) {
    const double own = modelled_response(trials[trial].event, volume * tr_s_, glm_);
    whole_energy += own * own;
    if (volumes_[slot_of(volume)] != volume) continue;
    double all = 0;
    for (const Trial& each : trials) all += modelled_response(each.event, volume * tr_s_, glm_);
    design_.row(slot_of(volume)) << static_cast<float>(own), static_cast<float>(all - own);
  }
  const auto own = design_.col(0), others = design_.col(1);
  if (!(own.squaredNorm() > whole_energy / 4)) return false;
  // The ridge serves a first trial, which has no others.
  const float ridge = 1e-3F * own.squaredNorm();
  weights_ = own - (own.dot(others) / (others.squaredNorm() + ridge) * others);
  weights_.normalize();
  t_values_.matrix().noalias() = changes_ * weights_;
  t_values_ = (noise_variance_ > 0).select(t_values_ / noise_variance_.sqrt(), 0);
  return true;
}

}  // namespace boldloop
