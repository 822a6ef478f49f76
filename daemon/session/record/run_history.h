#pragma once

#include <limits>

#include "session/record/journal_file.h"
#include "session/record/stimulus_log.h"
#include "session/record/tally.h"
#include "session/words.h"
#include "volume/volume.h"

namespace boldloop {

// What one daemon was started with.
struct Startup {
  explicit Startup(pb::Opening recorded = {});

  pb::Opening opening;
  Assignments user;
  Settings settings;  // The user's, without those of any model.
};

// All that is known of one run.
struct RunHistory {
  int number = 0;  // From 1.
  // That of the daemon which began it. No later one changes how it is decoded.
  std::shared_ptr<const Startup> startup;
  pb::RunBegin begin;
  std::string target;  // By now, since the operator may change it.
  Entries entries;     // Its volumes and the requests about it, in order.
  StimulusLog stimulus;
  RunTally tally;
  int volume_count = 0;  // Gaps included, and those after a stop not.
  int answered_count = 0;
  int reference_volume = 0;  // If its own volume is its model's reference.
  // Of those before a stop: the ones that matched the reference, and those that could not be used.
  int aligned_count = 0, failed_count = 0;
  int script_failure_count = 0;  // Of the aligned ones.
  // On the session's clock: the latest that its first volume can have begun, by when each came.
  double began_by_s = std::numeric_limits<double>::infinity();
  std::optional<pb::RunClose> close;  // Absent while it is running.
  std::optional<Events> corrected_events;
  bool is_stopped = false, is_excluded = false;
  bool is_to_be_redone = false;
  bool is_a_redo = false;          // It made up for an earlier run.
  bool is_damaged = false;         // The disk has lost how it began.
  bool is_forgotten = false;       // Only its summary and schedule are left.
  bool has_lost_stimulus = false;  // The stimulus program began anew in the middle of it.

  // `now_s` is on the session's clock.
  void add_volume(const std::shared_ptr<const Entry>& entry, double now_s);
  void forget();

  [[nodiscard]] RunType type() const { return run_type_named(begin.type()); }
  [[nodiscard]] const Settings& settings() const { return startup->settings; }
  [[nodiscard]] unsigned format() const { return std::max(1U, startup->opening.format()); }
  [[nodiscard]] Outcome outcome() const;
  [[nodiscard]] bool is_complete() const { return close && close->is_complete(); }
  [[nodiscard]] bool is_kept() const { return is_complete() && !is_excluded; }
  // Whether further volumes would be decoded, and are to be expected.
  [[nodiscard]] bool can_go_on() const;
  // By the config or, failing that, the longer of what the images and the events say. 0 if unknown.
  [[nodiscard]] int expected_count() const;
  // Whether only the events say so. The scan may then be longer, or end just before they do.
  [[nodiscard]] bool is_length_guessed() const;
  // Whether silence from now on would be its end, and no stall.
  [[nodiscard]] bool may_be_over() const;

  // As now corrected. Markers end with the run, once it has.
  [[nodiscard]] std::optional<Events> events() const;
  // From the volume's trigger until its feedback was shown.
  [[nodiscard]] std::optional<double> display_ms(int volume) const;
  [[nodiscard]] std::vector<const Entry*> volumes() const;
  [[nodiscard]] pb::RunSummary summary() const;
};

using EventMessages = google::protobuf::RepeatedPtrField<pb::Event>;
Events events_of(const EventMessages& messages, std::string source);
Events events_of(const pb::RunBegin& begin);
void to_proto(const Event& event, pb::Event& message);

// Empty for a volume that never came, or whose voxels found no room or are damaged.
PackedVolume volume_of(const Entry& entry);
PackedVolume volume_of(const pb::Record& record, const Payload& voxels);

}  // namespace boldloop
