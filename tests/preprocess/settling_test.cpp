#include "preprocess/settling.h"

#include "tests/support.h"

namespace boldloop {

TEST(Settling, BeginsAnewUntilTheBrightnessHolds) {
  const Grid grid{{5, 2, 10}};
  const Eigen::ArrayXf tissue = Eigen::ArrayXf::LinSpaced(100, 500, 1000);
  const auto beginnings = [&](const std::vector<float>& gains) {
    Settling settling({}, grid, whole_grid(grid));
    std::string marks;
    for (const float gain : gains) marks += settling.begins_anew(gain * tissue) ? '^' : '.';
    return marks;
  };
  EXPECT_EQ(beginnings({1, 1.01F, 0.99F, 1}), "....");
  EXPECT_EQ(beginnings({1.5F, 1.1F, 1.01F, 1, 1}), ".^^..");
  EXPECT_EQ(beginnings({1.045F, 1.03F, 1.015F, 1}), "..^.");
  EXPECT_EQ(beginnings({1, 1, 0.5F, 1, 1}), "..^^.");
  EXPECT_EQ(beginnings({1, 1, 1, 1.5F, 1, 1, 0.5F}), ".......");
}

TEST(Settling, TakesTheSounderSideOfABand) {
  const Grid grid{{8, 5, 10}};
  // Each is the gain of two slices. A reference has none.
  const auto beginnings = [&](const std::vector<float>& gains, bool has_reference) {
    Settling settling({}, grid, whole_grid(grid));
    std::string marks;
    for (const float gain : gains) {
      Eigen::ArrayXf values = Eigen::ArrayXf::Constant(400, 800);
      values.segment(160, 80) *= gain;
      const auto mismatch = has_reference ? std::optional(std::abs(gain - 1.0)) : std::nullopt;
      marks += settling.begins_anew(values, mismatch) ? '^' : '.';
    }
    return marks;
  };
  for (const bool has_reference : {false, true}) {
    EXPECT_EQ(beginnings({0.9F, 0.9F, 0.9F, 0.9F, 0.9F, 0.9F, 0.9F, 1, 1}, has_reference),
              ".......^.");
    EXPECT_EQ(beginnings({1, 1, 1, 0.7F, 0.7F, 0.7F, 1, 1}, has_reference), "........");
  }
  EXPECT_EQ(beginnings({1, 1, 1, 1.3F, 1, 1}, true), "......");
  EXPECT_EQ(beginnings({1.3F, 1.3F, 1.3F, 1, 1, 1, 1, 1}, true), "...^....");
  EXPECT_EQ(beginnings({1.3F, 1.3F, 1.3F, 1, 1, 1, 1, 1}, false), "......^.");
}

}  // namespace boldloop
