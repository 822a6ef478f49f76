#include "session/setup/arm_assignment.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "session/feedback/kind.h"
#include "session/setup/allocation.h"

namespace boldloop {
namespace {

// By volume. Gaps are bridged by a line, since a value that came twice would show the sham.
std::vector<double> signal_of(const RunHistory& run) {
  std::vector<double> signal;
  for (const Entry* volume : run.volumes()) {
    const pb::Prediction& prediction = volume->record.volume().prediction();
    if (!prediction.has_signal()) continue;
    if (signal.empty()) signal.resize(prediction.volume(), prediction.signal());
    while (signal.size() < prediction.volume())
      signal.push_back(
          std::lerp(signal.back(), prediction.signal(),
                    1.0 / static_cast<double>(1 + prediction.volume() - signal.size())));
    signal.push_back(prediction.signal());
  }
  if (!signal.empty()) signal.resize(run.volume_count, signal.back());
  return signal;
}

}  // namespace

ArmAssignment::ArmAssignment(const Settings& settings, pb::Opening& opening) {
  choose_arm(settings, opening);
  read_donor(settings, opening);
}

void ArmAssignment::choose_arm(const Settings& settings, pb::Opening& opening) {
  const auto& trial = settings.trial;
  if (!trial.arm.empty() && (!trial.allocation.empty() || opening.is_blind()))
    throw InputError("trial.arm cannot choose the arm of a blinded participant. Leave it out.");
  if (!trial.arm.empty()) opening.set_arm(arm_named(trial.arm));
  if (trial.allocation.empty()) {
    if (opening.is_blind())
      throw InputError("the previous session was blinded. Give its trial.allocation again.");
    possible_arms_ = {opening.arm()};
    return;
  }
  const pb::Allocation allocation = read_allocation(trial.allocation);
  const auto entry = std::ranges::find(allocation.participants(), fold_case(opening.participant()),
                                       [](const auto& each) { return fold_case(each.name()); });
  if (entry == allocation.participants().end())
    throw InputError("{}: does not list \"{}\". Correct session.participant.",
                     trial.allocation.string(), opening.participant());
  if (!opening.is_blind()) opening.set_arm(unseal(*entry));
  opening.set_is_blind(true);
  for (const int arm : allocation.arms()) possible_arms_.insert(static_cast<pb::Arm>(arm));
}

void ArmAssignment::read_donor(const Settings& settings, pb::Opening& opening) {
  const bool is_needed = must_serve(pb::YOKED);
  if (!settings.trial.donor.empty()) opening.clear_donors();
  for (const Path& folder : settings.trial.donor) opening.add_donors(absolute(folder));
  if (!is_needed && !settings.trial.donor.empty())
    spdlog::warn("trial.donor is not used, since the arm is not yoked.");
  if (opening.donors().empty() || !is_needed) return;
  const Path folder =
      opening.donors(std::min<int>(static_cast<int>(opening.day()), opening.donors_size()) - 1);
  const History donor = about("trial.donor", [&] { return History::read(folder); });
  const auto kind =
      feedback_kind(settings_under(donor.model(donor.next_model()).get(), donor.startup->user))
          .name;
  if (kind != feedback_kind(settings).name) {
    throw InputError("{}: its feedback.kind was {}, not {}. Give a donor from the same study.",
                     folder.string(), kind, feedback_kind(settings).name);
  }
  // A script's values have no unit but their range.
  if (feedback_kind(settings).basis == Basis::kScript &&
      feedback_range(donor.startup->settings, nullptr) != feedback_range(settings, nullptr))
    throw InputError(
        "{}: had another feedback.range, so its values would be shown wrongly. Give a donor from "
        "the same study.",
        folder.string());
  for (const RunHistory& run : donor.runs) {
    if (run.is_kept() && run.type() == RunType::kFeedback && !signal_of(run).empty())
      donor_signals_.push_back(signal_of(run));
  }
  if (donor_signals_.empty())
    throw InputError("{}: has no complete feedback run. Give another trial.donor.",
                     folder.string());
}

std::vector<double> ArmAssignment::donor_signal(std::size_t feedback_run) const {
  if (donor_signals_.empty()) return {};
  return donor_signals_[feedback_run % donor_signals_.size()];
}

}  // namespace boldloop
