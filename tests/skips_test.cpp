#include "tests/support.h"

namespace boldloop {

// Samples that test_skips.py runs, to see what becomes of each.
TEST(DISABLED_Skips, ForLackOfData) { GTEST_SKIP() << "no data"; }
TEST(DISABLED_Skips, WithAnExcuse) { GTEST_SKIP() << kExcused << "no such kernel"; }

}  // namespace boldloop
