#pragma once

#include "base/table.h"
#include "design/formats/formats.h"

namespace boldloop {

// A time in a log at which the run may have begun.
struct StartMark {
  std::string name;  // Of its column or event.
  double time_s;
  bool is_alone;              // No other time stands under that name.
  int line = 0;               // Of a column's first time.
  bool is_early = false;      // Its column is empty after the first event's row.
  bool is_whole = false;      // As the log writes it.
  bool lacks_origin = false;  // A response's, counted from a time that the log does not give.
};

// A table of events, and how to read it.
struct EventLog {
  Table table;
  decltype(Settings::events) format;
  double units_per_s = 1;
  std::vector<StartMark> marks;  // Those that the table no longer shows.
  // Its times count from the program's start for certain, or its rows repeat their block's values.
  bool needs_start = false, repeats_events = false;
};

// Presentation's and E-Prime's by their own rules, and any other table by the settings.
std::optional<EventLog> find_event_log(const std::string& text, const EventsFile& file);

// Counts the events from the first stored volume. Refuses a start that the log's own marks put in
// doubt. Gives the line that the start was taken from, or 0.
int count_from_start(Events& events, const EventLog& log, const EventsFile& file);

}  // namespace boldloop
