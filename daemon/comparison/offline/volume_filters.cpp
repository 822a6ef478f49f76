#include "comparison/offline/volume_filters.h"

#include <numbers>

namespace boldloop {
namespace {

// Of a frequency that smoothing has weakened more than this, only rounding is left.
constexpr double kSmallestInvertibleGain = 1e-13;

// Orthonormal, with a row for each frequency.
Eigen::MatrixXd cosine_transform(int frequency_count, int size) {
  return Eigen::MatrixXd::NullaryExpr(frequency_count, size, [&](Eigen::Index k, Eigen::Index i) {
    return std::sqrt((k == 0 ? 1.0 : 2.0) / size) *
           std::cos(std::numbers::pi * static_cast<double>(k * ((2 * i) + 1)) / (2 * size));
  });
}

double gain_of(const Filter::Taps& taps, int frequency, int size) {
  double gain = taps.weights[0];
  for (int k = 1; k <= taps.radius; ++k)
    gain += 2.0 * taps.weights.at(k) * std::cos(std::numbers::pi * frequency * k / size);
  return gain;
}

Eigen::MatrixXd blur_matrix(const Filter::Taps& taps, int size) {
  Eigen::MatrixXd blur = Eigen::MatrixXd::Zero(size, size);
  for (int i = 0; i < size; ++i) {
    for (int k = -taps.radius; k <= taps.radius; ++k)
      blur(i, mirrored(i + k, size)) += taps.weights.at(std::abs(k));
  }
  return blur;
}

// Along the first axis, which then becomes the last.
Eigen::MatrixXd along_first_axis(const Eigen::MatrixXd& transform, const Eigen::MatrixXd& volume) {
  const auto lines =
      Eigen::MatrixXd::Map(volume.data(), transform.cols(), volume.size() / transform.cols());
  return lines.transpose() * transform.transpose();
}

}  // namespace

VolumeFilters::VolumeFilters(Grid from, const Grid& to, const Settings& settings)
    : from_(std::move(from)),
      to_(to),
      normaliser_(to, whole_grid(to), 0),
      smoother_(to, whole_grid(to), settings.offline.unsmooth ? 0 : settings.preprocess.fwhm_mm) {
  if (settings.offline.low_pass_per_mm > 0 || settings.offline.unsmooth) design_gains(settings);
}

void VolumeFilters::design_gains(const Settings& settings) {
  const Eigen::Array3d step_per_mm = 1 / (2 * to_.size.cast<double>() * to_.voxel_mm());
  const double cutoff_per_mm =
      settings.offline.low_pass_per_mm > 0 ? settings.offline.low_pass_per_mm + 1e-9 : 1e3;
  const Grid frequencies{to_.size.min((cutoff_per_mm / step_per_mm).cast<int>() + 1)};
  Filter smoothing(to_.size);
  smoothing.design(sigma_voxels(to_, settings.offline.unsmooth ? settings.preprocess.fwhm_mm : 0),
                   Filter::Output::kVoxels);
  for (int axis = 0; axis < 3; ++axis) {
    cosines_.at(axis) = cosine_transform(frequencies.size[axis], to_.size[axis]);
    if (settings.offline.unsmooth)
      blurs_.push_back(blur_matrix(smoothing.taps(axis), to_.size[axis]));
  }
  gains_.resize(frequencies.voxel_count());
  for (int i = 0; i < gains_.size(); ++i) {
    const Eigen::Array3i k = frequencies.voxel_at(i);
    double gain = 1;
    for (int axis = 0; axis < 3; ++axis)
      gain *= gain_of(smoothing.taps(axis), k[axis], to_.size[axis]);
    const bool passes = (k.cast<double>() * step_per_mm).matrix().norm() <= cutoff_per_mm;
    gains_[i] = passes && std::abs(gain) > kSmallestInvertibleGain ? 1 / gain : 0;
  }
}

Eigen::ArrayXf VolumeFilters::through(Resampler& resampler, const Volume& volume) {
  Stopwatch unused;
  padded_.assign(volume);
  resampler.resample(padded_, volume.grid, voxel_map(to_, volume.grid), unused);
  return resampler.values();
}

Eigen::ArrayXf VolumeFilters::apply(Eigen::ArrayXf voxels) {
  if (!from_.to_world.isApprox(to_.to_world))
    voxels = through(normaliser_, {from_, std::move(voxels)});
  voxels = through(smoother_, {to_, std::move(voxels)});
  if (gains_.size() == 0) return voxels;
  Eigen::MatrixXd spectrum = voxels.cast<double>();
  for (const Eigen::MatrixXd& blur : blurs_) spectrum = along_first_axis(blur, spectrum);
  for (const Eigen::MatrixXd& cosines : cosines_) spectrum = along_first_axis(cosines, spectrum);
  Eigen::ArrayXd::Map(spectrum.data(), spectrum.size()) *= gains_;
  for (const Eigen::MatrixXd& cosines : cosines_)
    spectrum = along_first_axis(cosines.transpose(), spectrum);
  return Eigen::ArrayXd::Map(spectrum.data(), spectrum.size()).cast<float>();
}

}  // namespace boldloop
