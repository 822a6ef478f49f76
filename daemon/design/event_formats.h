#pragma once

#include <optional>

#include "design/events.h"

namespace boldloop {

// Each gives nothing if the text is not in its format, and refuses one that is but is faulty.
using EventList = std::optional<std::vector<Event>>;

// Refuses times and names that no event can have.
void check_event(const Event& event);

// BIDS, any other table with a header, or a stimulus program's log. `source` is for warnings.
EventList parse_event_table(const std::string& text, const std::string& source,
                            const Settings& settings);

// Onset, duration and weight, with no header.
EventList parse_fsl_events(const std::string& text, const std::string& name);

EventList parse_brainvoyager_events(const std::string& text, double tr_s);
EventList parse_opennft_events(const std::string& text, double tr_s, int discard_volumes);

}  // namespace boldloop
