#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings.h"

namespace boldloop {

// Rest is a gap between events, or an event of this name.
inline constexpr std::string_view kRestName = "rest";

struct Event {
  double onset_s;  // From the first stored volume.
  double duration_s;
  std::string name;  // Empty if the file gives none.
  // In the column of labels.target.
  std::optional<double> value{};  // NOLINT(readability-redundant-member-init): it may be left out.

  bool operator==(const Event&) const = default;
};

struct Events {
  std::string source;  // For messages.
  std::vector<Event> list;
  // The log's column or event that events.start_s was copied from, if any.
  std::string start_at{};  // NOLINT(readability-redundant-member-init): it may be left out.
};

// What a file of events is held against.
struct RunPlace {
  int volume_count = 0;          // 0 if unknown.
  int index = 0, run_count = 1;  // Among the runs that share the file.
};

// One run's events, in any format, recognised by content. They may be spread over several files,
// given as a list, a folder, or names joined by commas. NAME#PART chooses a workbook's sheet or a
// row of AFNI's. Some formats count in volumes.
Events read_events(const std::vector<std::string>& sources, double tr_s, const Settings& settings,
                   const RunPlace& place = {});

// The same from a table's text.
Events parse_events(const std::string& source, const std::string& text, double tr_s,
                    const Settings& settings);

// Events of these names, in any letter case, get the name kRestName.
void name_rest(Events& events, const std::vector<std::string>& rest_names);

// A start that was copied from one log is wrong for the next. So once a log has shown where it came
// from, the later ones start at their own.
void follow_own_starts(const Events& events, Settings& settings);

// Whether the file lists only one class's events, as FSL's and AFNI's do.
bool holds_one_class(const Path& path);

// Any values go in a column of that name.
std::string to_tsv(const Events& events, const std::string& value_column = "");

}  // namespace boldloop
