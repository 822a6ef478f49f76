#pragma once

#include "plugins/formats/piece.h"

namespace boldloop {

// An anatomical series has no second volume to show that slices are lacking at either end.

// By the header's count and the instance numbers. With `has_other_images`, such as the phase, those
// count more than the slices.
void refuse_uncopied_slices(const Pieces& pieces, int slice_count, bool has_other_images);

// By the image, for headers that give no count.
void refuse_half_head(const Volume& volume);

}  // namespace boldloop
