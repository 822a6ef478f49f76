#pragma once

#include <optional>

#include "decode/decoder.h"
#include "train/train.h"

namespace boldloop {

// A run with a checked TR.
std::unique_ptr<RunReader> open_run(const Path& path, const Settings& settings);

// For commands whose output has no way to show a gap.
void refuse_damage(const RunReader& run);

NamedImage read_mask(const Path& path);

// Refuses to write over one of the other files that the command names.
void protect_files(const Path& output, const std::vector<std::string>& others);

bool is_scan(const Path& path);
// Refuses to write anything but an image over a scan.
void protect_scan(const Path& output);

// A model, the user's settings on top of its own, and the run and its schedule if there are any.
struct DecodingInputs {
  DecodingInputs(const std::string& model_path, const std::vector<std::string>& events_paths,
                 const Assignments& user, const Path& run_path = {});

  // Says which of the model's classifiers it took.
  [[nodiscard]] Decoder make_decoder() const;

  Model model;
  Settings settings;
  std::unique_ptr<RunReader> run;
  std::optional<Events> events;
};

}  // namespace boldloop
