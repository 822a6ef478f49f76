#pragma once

#include <optional>

#include "decode/decoder.h"
#include "train/train.h"

namespace boldloop {

struct CheckPlan {
  std::string source;
  std::vector<std::string> sinks;
  std::string control;
  int volume_count = 3;
  double timeout_s = 60;
  std::optional<Decoder> decoder;
  std::optional<NamedImage> mask;
};

// A rehearsal: tries each address, takes a few volumes from the source, and holds them against the
// model and mask. Each finding that is not ok says what to do.
void run_checks(CheckPlan& plan, const Settings& settings,
                const std::function<void(std::string_view subject, bool is_ok,
                                         const std::string& text)>& on_finding);

}  // namespace boldloop
