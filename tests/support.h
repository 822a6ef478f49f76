#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/error.h"
#include "base/files.h"
#include "decode/model.h"
#include "simulation/simulation.h"

namespace boldloop {

// GTEST_SKIP() << kExcused << "...", for what no installing can cure. Other skips fail in CI.
inline constexpr std::string_view kExcused = "excused: ";

inline auto is_refused_with(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

// Holds `bytes`, in a folder that is removed when the tests end.
Path scratch_file(const std::string& name, std::string_view bytes);

Grid upright_grid(const Eigen::Array3i& size, double voxel_mm);

// A small simulated session, and a model trained on its first three runs.
const Simulation& small_simulation();
Model train_small_model(const Settings& settings);
const Model& small_model();

// Calls to malloc so far, on any thread.
std::size_t allocation_count();

}  // namespace boldloop
