#pragma once

#include <map>
#include <optional>
#include <vector>

#include "session/source.h"

namespace boldloop {

// No scanner is very fast while its header is several times slower. That is a stored run, or a
// test.
bool could_be_a_scanners_pace(double step_s, double tr_s);

// The pace of something that should come once in each TR. A stall, a burst or a batch is no pace:
// only a drift that goes on evenly counts.
class Pace {
 public:
  explicit Pace(double tr_s) : tr_s_(tr_s) {}

  // On any clock. One that is not later in number than the last is passed over.
  void add(int number, double time_s);

  [[nodiscard]] int last_number() const { return marks_.empty() ? -1 : marks_.back().number; }
  // Whether the last one has this time here too.
  [[nodiscard]] bool agrees_with(const std::map<int, double>& times_s) const;
  [[nodiscard]] bool is_known() const;
  [[nodiscard]] bool is_judged() const { return is_judged_; }
  // A replay's come faster than any scanner's, and never at the TR's pace.
  [[nodiscard]] bool could_be_live() const { return has_kept_a_step_ || !comes_in_batches_; }
  [[nodiscard]] bool keeps_to_tr() const { return keeps_to_tr_; }
  // The time from one to the next, if that is steadily not the TR.
  [[nodiscard]] std::optional<double> stray_step_s() const { return stray_step_s_; }
  // How much later for its number the last came than the promptest, if that is more than jitter.
  [[nodiscard]] std::optional<double> lateness_s() const;

 private:
  struct Mark {
    int number;
    double delay_s;  // Its time, less its number's in TRs.
  };

  // By how much each step was longer than the TR, between the promptest marks from two places on.
  [[nodiscard]] double excess_s(std::size_t from, std::size_t to, std::size_t width) const;
  [[nodiscard]] bool is_back_on_pace(double stray_excess_s) const;
  [[nodiscard]] double scanners_own_s(int number) const;
  void review();
  void judge();

  double tr_s_;
  int count_ = 0;
  std::vector<Mark> marks_;  // One for each batch.
  std::size_t first_ = 1;    // Of those that are judged. Reconstruction is slow to start.
  Mark promptest_{};
  double shortest_delay_s_ = 0, longest_delay_s_ = 0;
  bool is_judged_ = false, keeps_to_tr_ = false, has_kept_a_step_ = false,
       comes_in_batches_ = false;
  std::optional<double> stray_step_s_;
};

// Holds a run's TR against the pace of its volumes and triggers.
class PaceWatch {
 public:
  enum class Verdict : std::uint8_t {
    kSound,
    kOdd,     // Something is off its pace, but the TR is right, or nearly.
    kBehind,  // The TR is right, and the volumes come later than they did.
    kWrong,   // Nothing bears the TR out.
  };

  explicit PaceWatch(double tr_s) : tr_s_(tr_s), volumes_(tr_s), triggers_(tr_s), clock_(tr_s) {}

  // Each volume as it comes, with the run's triggers so far, by number. `followed_step_s` is their
  // pace if the run's cues and labels keep to that.
  void add(const Arrival& arrival, const std::map<int, double>& triggers_s,
           std::optional<double> followed_step_s = std::nullopt);

  [[nodiscard]] Verdict verdict() const { return verdict_; }
  [[nodiscard]] bool volumes_keep_to_tr() const { return volumes_.keeps_to_tr(); }
  // The figures and the remedy; empty if it is sound.
  [[nodiscard]] std::string detail() const;

 private:
  [[nodiscard]] Verdict judge(const Arrival& last) const;
  [[nodiscard]] std::optional<double> stray_step_s() const;
  [[nodiscard]] bool is_slight() const;
  [[nodiscard]] bool is_followed() const;

  double tr_s_;
  Pace volumes_, triggers_, clock_;
  std::optional<double> first_acquired_s_, followed_step_s_;
  Verdict verdict_ = Verdict::kSound;
};

}  // namespace boldloop
