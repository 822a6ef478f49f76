#pragma once

#include "console/watch.h"

namespace boldloop {

// In Prometheus's text format.
std::string as_metrics(const Watch::Totals& totals, const pb::Overview& overview);

}  // namespace boldloop
