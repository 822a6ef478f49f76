#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "tests/support.h"

namespace {

// CI has all data and tools, so a skip there would hide a test that never runs.
class SkipsFail final : public testing::EmptyTestEventListener {
 public:
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    if (!result.Skipped()) return;
    for (int i = 0; i < result.total_part_count(); ++i) {
      if (std::string_view(result.GetTestPartResult(i).message()).starts_with(boldloop::kExcused))
        return;
    }
    ADD_FAILURE() << "With CI=true a test may not skip. Install what it lacks, or begin the reason "
                     "with kExcused if nothing can be installed.";
  }
};

}  // namespace

int main(int count, char** arguments) {
  testing::InitGoogleMock(&count, arguments);
  const char* const ci = std::getenv("CI");  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  if (ci != nullptr && std::string_view(ci) == "true")
    testing::UnitTest::GetInstance()->listeners().Append(new SkipsFail);
  const int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() > 0 || GTEST_FLAG_GET(list_tests))
    return status;
  std::cerr << "No test matches the filter. See --gtest_list_tests.\n";
  return EXIT_FAILURE;
}
