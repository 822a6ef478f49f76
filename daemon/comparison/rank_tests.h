#pragma once

#include <Eigen/Core>

namespace boldloop {

struct Friedman {
  double chi2, p;  // Corrected for ties.
  Eigen::ArrayXd mean_ranks;
};

// `scores` has a row for each block, such as a participant, and a column for each level.
Friedman friedman_test(const Eigen::ArrayXXd& scores);

// For a pair of levels, and corrected for all pairs. It is also known as the
// Wilcoxon-Nemenyi-McDonald-Thompson test.
double nemenyi_p(double mean_rank_difference, Eigen::Index level_count, Eigen::Index block_count);

struct Wilcoxon {
  double z, p;
};

// The two-sided signed-rank test, without zeros. p is exact for up to 50 others, even with ties.
Wilcoxon wilcoxon_test(const Eigen::ArrayXd& differences);

}  // namespace boldloop
