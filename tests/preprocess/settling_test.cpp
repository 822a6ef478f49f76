#include "preprocess/settling.h"

#include "tests/support.h"

namespace boldloop {

TEST(Settling, BeginsAnewUntilTheBrightnessHolds) {
  const Eigen::ArrayXf tissue = Eigen::ArrayXf::LinSpaced(100, 500, 1000);
  const auto beginnings = [&](const std::vector<float>& gains) {
    Settling settling({});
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

}  // namespace boldloop
