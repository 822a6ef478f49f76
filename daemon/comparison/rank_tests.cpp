#include "comparison/rank_tests.h"

#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/quadrature/trapezoidal.hpp>

namespace boldloop {
namespace {

// Equal shares that were reached by other sums differ in their last bits.
constexpr double kTie = 1e-9;

// From 1. Ties share the mean of theirs.
Eigen::ArrayXd ranks_of(const Eigen::ArrayXd& values) {
  return values.unaryExpr([&](double value) {
    return static_cast<double>((values < value - kTie).count() + (values <= value + kTie).count() +
                               1) /
           2;
  });
}

// That the ranks which get a plus add up to no more than `sum`.
double exact_lower_tail(const Eigen::ArrayXd& ranks, double sum) {
  Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(std::lround(2 * ranks.sum()) + 1);  // In half ranks.
  shares[0] = 1;
  for (const double rank : ranks) {
    const Eigen::Index count = shares.size() - std::lround(2 * rank);
    shares.tail(count) += shares.head(count).eval();
    shares /= 2;
  }
  return shares.head(std::lround(2 * sum) + 1).sum();
}

}  // namespace

Friedman friedman_test(const Eigen::ArrayXXd& scores) {
  const auto level_count = static_cast<double>(scores.cols());
  Eigen::ArrayXXd ranks(scores.rows(), scores.cols());
  for (int block = 0; block < ranks.rows(); ++block) ranks.row(block) = ranks_of(scores.row(block));
  const Eigen::ArrayXXd centred = ranks - ((level_count + 1) / 2);
  const double spread = centred.square().sum();
  const double chi2 =
      spread > 0 ? (level_count - 1) * centred.colwise().sum().square().sum() / spread : 0;
  return {chi2, cdf(complement(boost::math::chi_squared(level_count - 1), chi2)),
          ranks.colwise().mean()};
}

// By the studentised range with infinite degrees of freedom.
double nemenyi_p(double mean_rank_difference, Eigen::Index level_count, Eigen::Index block_count) {
  const auto k = static_cast<double>(level_count);
  const double range = std::abs(mean_rank_difference) /
                       std::sqrt(k * (k + 1) / (12 * static_cast<double>(block_count)));
  const boost::math::normal normal;
  const auto density = [&](double highest) {
    const double below = cdf(normal, highest);
    return k * pdf(normal, highest) *
           (std::pow(below, k - 1) - std::pow(below - cdf(normal, highest - range), k - 1));
  };
  return std::clamp(boost::math::quadrature::trapezoidal(density, -9.0, 9 + range), 0.0, 1.0);
}

Wilcoxon wilcoxon_test(const Eigen::ArrayXd& differences) {
  constexpr Eigen::Index kMostForExact = 50;
  std::vector<double> kept;
  std::ranges::copy_if(differences, std::back_inserter(kept),
                       [](double d) { return std::abs(d) > kTie; });
  if (kept.empty()) return {0, 1};
  const auto values = Eigen::ArrayXd::Map(kept.data(), std::ssize(kept));
  const Eigen::ArrayXd ranks = ranks_of(values.abs());
  const double plus = (values > 0).select(ranks, 0).sum();
  const double z = ((2 * plus) - ranks.sum()) / ranks.matrix().norm();
  const double tail = ranks.size() <= kMostForExact
                          ? exact_lower_tail(ranks, std::min(plus, ranks.sum() - plus))
                          : cdf(boost::math::normal(), -std::abs(z));
  return {z, std::min(1.0, 2 * tail)};
}

}  // namespace boldloop
