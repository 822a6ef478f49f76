#include <google/protobuf/stubs/logging.h>
#include <nifti2_io.h>
#include <spdlog/spdlog.h>

#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>

#include "base/error.h"
#include "tests/fuzz/targets.h"

namespace boldloop {

std::vector<std::string> parts_of(const std::string& bytes) {
  std::vector<std::string> parts;
  return boost::iter_split(parts, bytes, boost::first_finder("<>"));
}

}  // namespace boldloop

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto target = [] {
    spdlog::set_level(spdlog::level::off);
    google::protobuf::SetLogHandler(nullptr);
    nifti_set_debug_level(0);
    boldloop::FuzzTargets all = boldloop::file_targets();
    all.merge(boldloop::wire_targets());
    return all.at(std::getenv("BOLDLOOP_FUZZ_TARGET"));  // NOLINT(concurrency-mt-unsafe)
  }();
  try {
    target({data, size});
  } catch (const boldloop::InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is right.
  }
  return 0;
}
