#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace boldloop {

// By nearest rank, so the answer is always a value that occurred. 0 if there are none.
template <typename T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto rank = std::max(1.0, std::ceil(share * static_cast<double>(values.size())));
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

// Of true values and their estimates, taken one pair at a time.
struct PairedSums {
  void add(double truth, double estimate) {
    const double truth_step = truth - truth_mean, estimate_step = estimate - estimate_mean;
    truth_mean += truth_step / ++count;
    estimate_mean += estimate_step / count;
    truth_squares += truth_step * (truth - truth_mean);
    estimate_squares += estimate_step * (estimate - estimate_mean);
    products += truth_step * (estimate - estimate_mean);
    difference_squares += (truth - estimate) * (truth - estimate);
  }

  [[nodiscard]] bool has_correlation() const { return truth_squares * estimate_squares > 0; }
  [[nodiscard]] double correlation() const {
    return has_correlation() ? products / std::sqrt(truth_squares * estimate_squares) : 0;
  }
  [[nodiscard]] double root_mean_square_difference() const {
    return std::sqrt(difference_squares / count);
  }

  int count = 0;
  double truth_mean = 0, estimate_mean = 0, truth_squares = 0, estimate_squares = 0, products = 0,
         difference_squares = 0;
};

}  // namespace boldloop
