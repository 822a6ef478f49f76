#pragma once

#include <functional>
#include <memory>
#include <vector>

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

// Those of preprocess.site_stages, in order.
class SiteStages {
 public:
  explicit SiteStages(const std::vector<std::string>& stages);

  bool process(Volume& volume);

 private:
  std::vector<std::unique_ptr<SiteStage>> stages_;
};

}  // namespace boldloop
