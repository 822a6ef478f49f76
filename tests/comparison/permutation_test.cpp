#include "comparison/permutation.h"

#include "comparison/rank_tests.h"
#include "tests/support.h"

namespace boldloop {
namespace {

// Blocks of three volumes that share their noise, and nothing that follows the class.
Samples null_blocks(int run_count, std::mt19937& random) {
  constexpr int kVoxels = 30;
  Samples samples{2};
  for (int block = 0; block < 24; ++block) {
    const Eigen::ArrayXf shared = white_noise(kVoxels, random);
    for (int i = 0; i < 3; ++i) {
      samples.info.push_back(
          {block % 2, block * run_count / 24, (20.0 * block) + (2 * i), false, block});
      samples.features.emplace_back(shared + white_noise(kVoxels, random));
    }
  }
  return samples;
}

}  // namespace

// Permuting single volumes, or selecting voxels once, would pile them up near 0.
TEST(PermutationTest, HasUniformPValuesOnNoise) {
  constexpr int kSessions = 150;
  std::mt19937 random(1);
  const Assignments fixed{{"select.scheme", "none"}, {"features.whiten", "false"}},
      selecting{{"select.count", "5"}};
  for (const auto& [run_count, keys] :
       {std::pair(3, fixed), std::pair(3, selecting), std::pair(1, fixed)}) {
    Eigen::ArrayXd p_values(kSessions);
    for (double& p : p_values)
      p = permutation_test(null_blocks(run_count, random), with({}, keys), 19, [](double) {
          }).p_value();
    for (const double level : {0.05, 0.25, 0.5, 0.75}) {
      const double error = std::sqrt(level * (1 - level) / kSessions);
      const double share = (p_values <= level + 1e-9).cast<double>().mean();
      EXPECT_LT(share, level + (3 * error)) << run_count;
      EXPECT_GT(share, level - (3 * error) - 0.03) << run_count;  // Ties count against a result.
    }
  }
}

// A guess that always names the long class is right four times in five, but only with the true
// labels.
TEST(PermutationTest, IsNotMisledByEventsOfUnequalLength) {
  constexpr int kSessions = 60;
  std::mt19937 random(1);
  int significant_count = 0;
  for (int session = 0; session < kSessions; ++session) {
    Samples samples{2};
    for (int event = 0; event < 16; ++event) {
      for (int i = 0; i < (event % 2 == 0 ? 12 : 3); ++i) {
        samples.info.push_back({event % 2, event / 4, (40.0 * event) + (2 * i), false, event});
        samples.features.emplace_back(white_noise(500, random));
      }
    }
    const Settings settings = with({}, {{"select.scheme", "none"}, {"features.whiten", "false"}});
    significant_count +=
        permutation_test(samples, settings, 19, [](double) {}).p_value() < 0.051 ? 1 : 0;
  }
  EXPECT_LE(significant_count, 8);  // Three are expected.
}

// Demšar 2006, JMLR 7: 1, table 5a: the critical values at 0.05 for 2 to 10 classifiers.
TEST(Nemenyi, MatchesThePublishedTable) {
  constexpr int kBlocks = 14;
  int levels = 2;
  for (const double q : {1.960, 2.343, 2.569, 2.728, 2.850, 2.949, 3.031, 3.102, 3.164}) {
    EXPECT_NEAR(nemenyi_p(q * std::sqrt(levels * (levels + 1) / (6.0 * kBlocks)), levels, kBlocks),
                0.05, 3e-4);
    ++levels;
  }
}

// Of 14 pairs, a rank sum of 21 is the largest that passes at 0.05, in any table.
TEST(Wilcoxon, MatchesThePublishedTable) {
  Eigen::ArrayXd differences = Eigen::ArrayXd::LinSpaced(14, 1, 14);
  differences.head(6) *= -1;
  EXPECT_NEAR(wilcoxon_test(differences).p, 0.0494, 1e-4);
  std::swap(differences[5], differences[6]);
  differences.segment(5, 2) *= -1;
  EXPECT_GT(wilcoxon_test(differences).p, 0.05);
}

}  // namespace boldloop
