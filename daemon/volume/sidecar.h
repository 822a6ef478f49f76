#pragma once

#include "base/files.h"

namespace boldloop {

// An image's TR, from its BIDS sidecar if it has one and otherwise `header_tr_s`.
// Refuses two plausible values that disagree.
double tr_s_with_sidecar(const Path& image, double header_tr_s);

}  // namespace boldloop
