#pragma once

#include <optional>

#include "design/events.h"

namespace boldloop {

// One file of events, and the run that it is read for.
struct EventsFile {
  Path path;
  std::string part;  // What followed "#" in its name: a sheet, or a row of AFNI's.
  double tr_s;       // 0 if unknown.
  RunPlace place;
  const Settings* settings;
};

// Refuses times and names that no event can have.
void check_event(const Event& event);

// Refuses to go on without one, saying what needs it.
double required_tr_s(const EventsFile& file, std::string_view why);

// By events.time_unit or, if that leaves it open, the format's own.
double units_per_s(const EventsFile& file, double own);

// Refuses events that all come within a second, as seconds do that were taken for milliseconds.
void refuse_tiny_times(const std::vector<Event>& events, double units_per_s);

// For formats that are no table or log.
void refuse_start_keys(const EventsFile& file);

// For formats that hold one run's events, of which no part can be chosen.
void refuse_part(const EventsFile& file);

// Each of these gives nothing if the text is not in its format, and refuses one that is but is
// faulty.

// BIDS, any other table with a header, or a stimulus program's log.
std::optional<Events> parse_event_table(const std::string& text, const EventsFile& file);

std::optional<Events> parse_brainvoyager_events(const std::string& text, const EventsFile& file);
std::optional<Events> parse_opennft_events(const std::string& text, const EventsFile& file);

// FSL's and AFNI's files hold the bare times of one class, which is the file's name.
struct ClassTimes {
  std::vector<Event> list;
  std::string layout;  // For messages, and the same in all of one run's files.
};
std::optional<ClassTimes> parse_class_times(const std::string& text, const EventsFile& file);

// A workbook, or SPM's conditions. Nothing for a file of text.
std::optional<Events> read_event_document(const EventsFile& file);

}  // namespace boldloop
