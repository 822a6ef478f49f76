#include "train/lag.h"

#include <Eigen/QR>

namespace boldloop {
namespace {

constexpr double kLagStepSeconds = 0.5;
constexpr int kLagCount = 21;
constexpr double kSecondsPerDriftOrder = 150;

// Orthonormal columns that span the same space.
Eigen::MatrixXf span_of(const Eigen::MatrixXf& columns) {
  Eigen::ColPivHouseholderQR<Eigen::MatrixXf> qr(columns);
  qr.setThreshold(1e-4F);
  return qr.householderQ() * Eigen::MatrixXf::Identity(columns.rows(), qr.rank());
}

// The sound volumes of a run, and the slow changes that are no evidence of the task.
struct FittedRun {
  std::vector<int> volumes;
  Eigen::MatrixXf drifts;

  FittedRun(const MeasuredRun& run, double tr_s) {
    for (int i = 0; i < std::ssize(run); ++i) {
      if (run[i].status == Status::kOk) volumes.push_back(i);
    }
    const auto count = static_cast<float>(run.size());
    const int order = std::min(2 + static_cast<int>(count * tr_s / kSecondsPerDriftOrder), 30);
    drifts = span_of(
        Eigen::MatrixXf::NullaryExpr(std::ssize(volumes), order, [&](auto row, auto column) {
          return std::cos(static_cast<float>(EIGEN_PI * column * volumes[row]) / count);
        }));
  }

  [[nodiscard]] Eigen::MatrixXf blocks(const Schedule& schedule, int class_count) const {
    Eigen::MatrixXf design = Eigen::MatrixXf::Zero(std::ssize(volumes), 1 + class_count);
    for (int row = 0; row < design.rows(); ++row) {
      const Label label = schedule.at(volumes[row]);
      design(row, 0) = label.is_rest ? 0 : 1;
      if (class_count > 0 && label.class_index != kNoClass)
        design(row, 1 + label.class_index) = static_cast<float>(label.value.value_or(1));
    }
    return design - (drifts * (drifts.transpose() * design));
  }
};

// A column for each sound volume, in units of each voxel's step from one to the next.
Eigen::MatrixXf scaled_values(std::span<const MeasuredRun> runs, std::span<const FittedRun> fitted,
                              Eigen::Index voxel_count, Eigen::Index volume_count) {
  Eigen::MatrixXf values(voxel_count, volume_count);
  Eigen::ArrayXf steps2 = Eigen::ArrayXf::Zero(voxel_count);
  for (int r = 0, column = 0; r < std::ssize(runs); ++r) {
    for (const int volume : fitted[r].volumes) {
      const int first = fitted[r].volumes.front();
      const auto level = static_cast<float>(runs[r][first].signals[Signals::kGlobal]);
      values.col(column) = (runs[r][volume].values - runs[r][first].values) / level;
      if (volume != first) steps2 += (values.col(column) - values.col(column - 1)).array().square();
      ++column;
    }
  }
  values.array().colwise() *= (steps2 > 0).select(steps2.rsqrt(), 0).eval();
  return values;
}

}  // namespace

double estimate_lag_s(const Model& model, std::span<const MeasuredRun> runs,
                      std::span<const Events> events, bool ignores_classes) {
  const int class_count = ignores_classes ? 0 : static_cast<int>(model.classes.size());
  std::vector<FittedRun> fitted;
  Eigen::Index volume_count = 0;
  for (const MeasuredRun& run : runs)
    volume_count += std::ssize(fitted.emplace_back(run, model.tr_s).volumes);
  const Eigen::MatrixXf values = scaled_values(runs, fitted, std::ssize(model.mask), volume_count);

  Eigen::ArrayXf scores(kLagCount);
  for (int lag = 0; lag < kLagCount; ++lag) {
    Eigen::MatrixXf design(volume_count, 1 + class_count);
    for (Eigen::Index r = 0, row = 0; r < std::ssize(runs);
         row += std::ssize(fitted[r++].volumes)) {
      design.middleRows(row, std::ssize(fitted[r].volumes)) =
          fitted[r].blocks({events[r],
                            model.classes,
                            model.tr_s,
                            {lag * kLagStepSeconds, model.settings.labels.shortest_rest_s, false,
                             is_regression(model.settings)}},
                           class_count);
    }
    // Squaring the explained variance leaves the say to the voxels that respond.
    scores[lag] = (values * span_of(design)).rowwise().squaredNorm().squaredNorm();
  }
  // Lags within one TR may label the same volumes. The longest puts each block's start on one.
  int best = 0;
  scores.reverse().maxCoeff(&best);
  return (kLagCount - 1 - best) * kLagStepSeconds;
}

}  // namespace boldloop
