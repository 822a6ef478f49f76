#pragma once

#include <functional>
#include <memory>

#include "base/settings.h"
#include "volume/volume.h"

namespace boldloop {

// A stage from outside the program. It works on whole volumes, as the scanner stored them.
class SiteStage {
 public:
  virtual ~SiteStage() = default;

  // False rejects the volume.
  virtual bool process(Volume& volume) = 0;
};

// Call this before any work starts: the list is not locked.
void register_site_stage(
    const std::string& name,
    std::function<std::unique_ptr<SiteStage>(const std::string& options)> make);

// Those that the settings name, in order.
class SiteStages {
 public:
  explicit SiteStages(const Settings& settings);

  bool process(Volume& volume);

 private:
  std::vector<std::unique_ptr<SiteStage>> stages_;
};

}  // namespace boldloop
