#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "session/words.h"
#include "volume/volume.h"

namespace boldloop {

// What the sender is told about a volume, once it need no longer keep it.
using Acknowledge = std::function<void(std::string_view status, std::string_view detail)>;

struct Arrival {
  std::string run_id;
  int index = 0;    // From 0 and below kMaxRunVolumes, by the scanner's numbering.
  double tr_s = 0;  // 0 if the sender gave none.
  PackedVolume volume;
  Clock::time_point time;  // When its last byte could first be seen.
  int expected_count = 0;  // Volumes planned for the run; 0 if unknown.
  // NOLINTNEXTLINE(readability-redundant-member-init): it may be left out of an initialiser.
  std::string origin{};                             // Vendor and format, for people.
  std::optional<double> acquired_s = std::nullopt;  // Since midnight, on the scanner's clock.
  bool is_off_pace = false;                         // The sender says that it is a replay.
  Acknowledge acknowledge = [](std::string_view, std::string_view) {};
  double tr_doubt_s = 0;  // How far tr_s may be off, where it was measured on a rounded clock.
  // Why tr_s cannot be trusted, with the remedy. Such a volume is recorded, but not decoded.
  std::string tr_problem{};  // NOLINT(readability-redundant-member-init): likewise.
};

// Sources call these on the event loop's thread, with volumes in any order and any number of times.
class SourceListener {
 public:
  virtual ~SourceListener() = default;

  virtual void on_volume(Arrival arrival) = 0;
  virtual void on_run_end(const std::string& run_id, int volume_count) = 0;
  // Input that was no volume at all. `detail` must not name the patient.
  virtual void on_notice(NoticeKind kind, std::string_view detail) = 0;
};

// Delivers volumes from when it is made until it is destroyed. Bad input never makes it throw.
class Source {
 public:
  virtual ~Source() = default;

  // With any port that the system chose filled in.
  [[nodiscard]] virtual std::string url() const = 0;
};

// Refuses a name that could not go into a log or message as it is.
void check_run_id(std::string_view text);

// Passes a protocol's complaints on as notices. `subject` must be a literal.
std::function<void(std::string_view problem)> report_bad_messages(SourceListener& listener,
                                                                  std::string_view subject);

}  // namespace boldloop
