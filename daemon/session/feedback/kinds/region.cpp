#include "session/feedback/kind.h"

namespace boldloop {
namespace {

double region_per_cent(const Reading& reading) { return 100.0 * reading.changes[0]; }

[[maybe_unused]] const bool has_region = register_feedback(
    {"region", "the per cent signal change of a region", 1, {-1, 1}, stateless(region_per_cent)});

}  // namespace
}  // namespace boldloop
