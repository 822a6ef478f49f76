#include "tests/support.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <atomic>

#include "train/train.h"

namespace {
std::atomic<std::size_t> allocations = 0;
}

// Eigen allocates through malloc, so counting operator new would miss it.
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-*)
#ifdef BOLDLOOP_SANITIZED
extern "C" void __sanitizer_malloc_hook(const volatile void*, std::size_t) { ++allocations; }
#else
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
#endif
// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-*)

namespace boldloop {

// Warnings about input that is odd on purpose would bury the results.
[[maybe_unused]] const bool is_log_silenced = (spdlog::set_level(spdlog::level::err), true);

std::size_t allocation_count() { return allocations; }

Path scratch_file(const std::string& name, std::string_view bytes) {
  struct Folder {
    Path path = Path(testing::TempDir()) / fmt::format("boldloop-tests-{}", getpid());
    Folder() { create_directory(path); }
    ~Folder() {
      std::error_code ignored;
      remove_all(path, ignored);
    }
  };
  static const Folder folder;
  write_file(folder.path / name, bytes);
  return folder.path / name;
}

Grid upright_grid(const Eigen::Array3i& size, double voxel_mm) {
  return {size, Eigen::Affine3d(Eigen::Scaling(voxel_mm))};
}

const Simulation& small_simulation() {
  static const Simulation simulation({.size = {40, 40, 24}});
  return simulation;
}

Model train_small_model(const Settings& settings) {
  TrainingData data;
  for (int run = 0; run < 3; ++run) {
    data.runs.emplace_back([run] { return small_simulation().open(run); });
    data.events.push_back(small_simulation().events(run));
  }
  return train_model(data, settings, [](auto, auto) {});
}

const Model& small_model() {
  static const Model model = train_small_model({});
  return model;
}

}  // namespace boldloop
