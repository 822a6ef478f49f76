#include "review/checklist.h"

#include <fmt/format.h>

#include "base/gzip.h"
#include "base/settings_keys.h"
#include "base/text.h"

namespace boldloop {
namespace {

std::string success_text(const pb::SessionReport& report) {
  if (report.phases().empty()) return "No complete run was scored.";
  if (report.arm() == "blinded") return "Withheld until the sessions are unblinded.";
  std::string text =
      "The score is the participant's own signal, averaged over task blocks. Any model of "
      "boldloop's own was frozen for it.";
  for (const pb::Phase& phase : report.phases()) {
    if (!phase.has_score_per_run()) continue;
    text +=
        fmt::format(" {} was to {}, and changed by {:+.2g} with each feedback run.",
                    report.phases_size() > 1 ? fmt::format("In phase {} it", phase.number()) : "It",
                    phase.is_decrease() ? "fall" : "rise", phase.score_per_run());
  }
  return text;
}

// Of what decides the results, so it is the same for every participant of one study. Keys that a
// later release adds do not change it.
std::uint32_t settings_checksum(const Startup& startup) {
  std::string text;
  for (const auto& [key, value] : shareable(all_settings(startup.settings))) {
    if (startup.opening.settings().contains(key)) text += key + value;
  }
  return crc32_of(text);
}

}  // namespace

void fill_checklist(const History& last_day, const Methods& methods, pb::SessionReport& report) {
  const auto of_feedback = [&](const std::string& answer) {
    return methods.reinforcement.empty() ? "No complete run gave feedback." : answer;
  };
  const std::string& display = last_day.startup->settings.feedback.display;
  const std::vector<std::array<std::string, 3>> items{
      {"1a", "Pre-registration",
       fmt::format("The settings of day {} have the checksum {:08x}. Registering them is the study "
                   "team's work.",
                   last_day.day, settings_checksum(*last_day.startup))},
      {"2a", "Control condition", of_feedback(methods.control)},
      {"2b", "Double blinding", of_feedback(methods.blinding)},
      {"2c", "Blinding of the analysis",
       report.arm() == "blinded"
           ? "This report hides the arm, and so does the export of each day that is blinded."
           : "This report shows the arm."},
      {"3d", "Online processing and artifact correction", methods.cleaning},
      {"3e", "Artifacts by condition", "See the table of withheld volumes."},
      {"4a", "Feature extraction",
       methods.features.empty() ? "No volume was decoded." : methods.features},
      {"4b", "Reinforcement schedule", of_feedback(methods.reinforcement)},
      {"4c", "Modality and content",
       of_feedback(display.empty() ? "Not recorded: set feedback.display." : display)},
      {"4d", "Variables as displayed",
       of_feedback(fmt::format("Every value sent, and each acknowledgement of display, is in the "
                               "session folder and{} its export.",
                               report.arm() == "blinded" ? ", once it is unblinded, in" : ""))},
      {"4e", "Hardware and software", trim(methods.software + " " + methods.latency)},
      {"5a", "Regulation success", success_text(report)},
      {"5b", "Within and between sessions", "See the plots and tables by block and by run."},
      {"5c", "Comparison with controls",
       "boldloop report --json gives each participant's figures for group statistics."},
      {"7a", "Sharing",
       "boldloop export writes a BIDS data set with no patient details, and boldloop verify "
       "replays a session."}};
  for (const auto& [number, title, answer] : items) {
    pb::ChecklistItem& item = *report.add_checklist();
    item.set_number(number);
    item.set_title(title);
    item.set_answer(answer);
  }
}

}  // namespace boldloop
