#pragma once

#include <optional>

#include "preprocess/placement.h"

namespace boldloop {

struct TemplateFit {
  Eigen::Affine3d to_template;  // From the reference's world coordinates.
  Volume brain;                 // The template, in its own.
  double overlap;               // Dice's coefficient of the two brains, within the field of view.

  // An image of the template's space, in the reference's coordinates; and the reverse.
  [[nodiscard]] Volume from_template(Volume image) const;
  [[nodiscard]] Volume in_template(Volume image) const;
};

// Affine, directly or through the participant's anatomical scan. Refuses a poor fit.
TemplateFit fit_template(const Reference& reference, const std::optional<NamedImage>& anat,
                         const Settings& settings);

// One of the files that the atlas keys name.
Volume read_atlas_image(const Path& path);

}  // namespace boldloop
