#pragma once

#include "design/schedule.h"
#include "train/measure.h"

namespace boldloop {

// The lag, in half seconds from 0 to 10, at which the events' blocks best fit the most responsive
// voxels. With `ignores_classes` it fits task against rest, and so cannot flatter the accuracy.
double estimate_lag_s(const Model& model, std::span<const MeasuredRun> runs,
                      std::span<const Events> events, bool ignores_classes);

}  // namespace boldloop
