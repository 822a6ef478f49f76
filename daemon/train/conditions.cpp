#include "train/conditions.h"

#include <algorithm>
#include <map>

namespace boldloop {

Conditions::Conditions(const Samples& samples, const Subset& train, bool has_background)
    : groups_(samples.class_count) {
  for (const int sample : train)
    groups_[samples.info[sample].class_index].push_back(&samples.features[sample]);
  std::map<std::size_t, std::size_t> places;
  for (const Background& volume : samples.background) {
    if (!has_background || !std::ranges::binary_search(train, volume.owner)) continue;
    const auto [place, is_new] = places.try_emplace(volume.condition, groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[place->second].push_back(&volume.features);
  }
  // A condition that came once has no residual.
  groups_.erase(std::remove_if(groups_.begin() + samples.class_count, groups_.end(),
                               [](const auto& group) { return group.size() < 2; }),
                groups_.end());

  const Eigen::Index size = samples.features.front().size();
  Eigen::ArrayXXf class_means(size, samples.class_count);
  Eigen::ArrayXf sum(size), shares(samples.class_count);
  noise_variance_.setZero(size);
  for (int g = 0; const auto& group : groups_) {
    const Eigen::ArrayXf& origin = *group.front();  // Keeps the sums well scaled.
    sum.setZero();
    for (const Eigen::ArrayXf* volume : group) {
      sum += *volume - origin;
      noise_variance_ += (*volume - origin).square();
    }
    const auto count = static_cast<float>(group.size());
    noise_variance_ -= sum.square() / count;
    volume_count_ += std::ssize(group);
    if (g == samples.class_count) continue;
    class_means.col(g) = origin + (sum / count);
    shares[g++] = count / static_cast<float>(train.size());
  }
  noise_variance_ = noise_variance_.max(0) / static_cast<float>(volume_count_);
  mean_ = class_means.matrix() * shares.matrix();
  signal_variance_ = (class_means.colwise() - mean_).square().matrix() * shares.matrix();
  if (samples.is_for_regression()) fit_line(samples.values_of(train));
}

void Conditions::fit_line(const Eigen::ArrayXd& values) {
  values_ = (values - values.mean()).matrix().normalized().cast<float>();
  slopes_.setZero(mean_.size());
  for (Eigen::Index i = 0; i < values_.size(); ++i)
    slopes_ += values_[i] * (*groups_.front()[i] - mean_);
  signal_variance_ = slopes_.square() / static_cast<float>(values_.size());
  noise_variance_ =
      (noise_variance_ - (slopes_.square() / static_cast<float>(volume_count_))).max(0);
}

Eigen::MatrixXf Conditions::residuals(const std::vector<int>& selected) const {
  constexpr Eigen::Index kEnoughVolumes = 3000;
  const Eigen::Index stride = 1 + (volume_count_ / kEnoughVolumes);
  Eigen::MatrixXf residuals(selected.size(), (volume_count_ / stride) + std::ssize(groups_));
  Eigen::Index end = 0;
  for (const auto& group : groups_) {
    const Eigen::Index first = end;
    for (Eigen::Index i = 0; i < std::ssize(group); i += stride) {
      residuals.col(end++) = (*group[i])(selected);
      if (first == 0 && values_.size() > 0)
        residuals.col(end - 1) -= values_[i] * slopes_(selected).matrix();
    }
    auto columns = residuals.middleCols(first, end - first);
    columns.colwise() -= columns.rowwise().mean().eval();
  }
  residuals.conservativeResize(Eigen::NoChange, end);
  return residuals;
}

}  // namespace boldloop
