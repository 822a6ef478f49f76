#pragma once

#include <map>

#include "atlas/template_fit.h"

namespace boldloop {

// Numbered regions in the template's space.
class Atlas {
 public:
  explicit Atlas(const Settings& settings);

  [[nodiscard]] const std::map<int, std::string>& names() const { return names_; }

  // For a number, a name in any letter case, or a name less its _L and _R. Refuses any other.
  [[nodiscard]] std::vector<int> numbers_of(const std::string& name) const;

  // The brain's voxels in any of these regions. Refuses regions that all lie outside the scan.
  [[nodiscard]] Mask place(const std::vector<std::string>& regions, const TemplateFit& fit,
                           const Reference& reference) const;

 private:
  Path path_;
  Volume labels_;
  std::map<int, std::string> names_;
};

}  // namespace boldloop
