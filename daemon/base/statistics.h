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

}  // namespace boldloop
