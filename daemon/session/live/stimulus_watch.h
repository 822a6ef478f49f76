#pragma once

#include "session/live/ledger.h"

namespace boldloop {

// Raises at most one alarm in a run, if its triggers or markers do not fit its volumes.
class StimulusWatch {
 public:
  StimulusWatch(const Settings& settings, Ledger& ledger)
      : settings_(&settings), ledger_(&ledger) {}

  // After each volume, and at the run's end.
  void check(const RunHistory& run);
  // After a pause, triggers and volumes catch up at their own pace.
  void allow_catching_up() { counts_agreed_ = Clock::now(); }

 private:
  [[nodiscard]] bool counts_disagree(const RunHistory& run) const;
  void raise(std::string_view status, const std::string& detail);

  const Settings* settings_;
  Ledger* ledger_;
  Clock::time_point counts_agreed_ = Clock::now();
  bool has_raised_ = false;
};

bool has_marked_block(const RunHistory& run, const Settings& settings);

}  // namespace boldloop
