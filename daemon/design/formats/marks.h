#pragma once

#include <vector>

#include "design/formats/log.h"

namespace boldloop {

// The first time of each column and of each event's name.
std::vector<StartMark> marks_of(const Events& events, const EventLog& log);

// Such as wait.stopped, WaitForScanner.RTTime, trigger_time and Pulse.
bool is_named_like_a_start(const StartMark& mark);

// Also whatever else the log timed only once, or only before its events, under any name.
bool may_be_a_start(const StartMark& mark);

// Whether the column is one that holds a key's name, a score or a counter, and never a time.
bool holds_no_time(const std::string& column);

// If `mark` is when a wait began, the mark at which that wait ended. Otherwise null.
const StartMark* end_of_wait(const StartMark& mark, const std::vector<StartMark>& marks);

}  // namespace boldloop
