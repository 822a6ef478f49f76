#include "session/setup/carry_over.h"

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "session/feedback/kind.h"

namespace boldloop {
namespace {

bool is_same_folder(const Path& a, const Path& b) {
  std::error_code ignored;
  return equivalent(a, b, ignored);
}

// Where a lab keeps a participant's other days: p01/day2, or p01/day2/session.
std::set<Path> neighbours_of(const Path& folder) {
  std::error_code error;
  const Path own = weakly_canonical(absolute(folder) / "", error).parent_path();
  std::set<Path> found;
  const auto look_in = [&](const Path& parent, const Path& below) {
    for (std::filesystem::directory_iterator each(parent, error), end; !error && each != end;
         each.increment(error)) {
      if (is_journal(each->path() / below / "journal")) found.insert(each->path() / below);
    }
  };
  look_in(own.parent_path(), "");
  look_in(own.parent_path().parent_path(), own.filename());
  return found;
}

bool has_followed(const Path& folder, const History& previous, const Path& previous_folder) {
  try {
    const auto first = std::make_shared<JournalFile>(folder, DiskUse::kRead)->first_opening();
    if (!first || fold_case(first->participant()) != fold_case(previous.opening().participant()))
      return false;
    const History other = History::read(folder);
    return (other.opening().previous_id() == previous.id ||
            is_same_folder(other.startup->settings.session.previous, previous_folder)) &&
           std::ranges::any_of(other.runs, &RunHistory::is_kept);
  } catch (const InputError&) {
    return false;  // It is no concern of this session's.
  }
}

// Such a session is resumed, whatever has happened beside it since.
bool has_runs_after(const Path& folder, const History& previous, const Path& previous_folder) {
  return !folder.empty() && is_journal(folder / "journal") &&
         has_followed(folder, previous, previous_folder);
}

void check_is_latest(const Settings& settings, const History& previous) {
  const auto& session = settings.session;
  if (session.folder.empty() || has_runs_after(session.folder, previous, session.previous)) return;
  std::set<Path> folders = neighbours_of(session.previous);
  folders.merge(neighbours_of(session.folder));
  for (const Path& folder : folders) {
    if (!has_followed(folder, previous, session.previous)) continue;
    throw InputError(
        "it is day {}, and {} has already followed it as day {}. Give that folder, or move it "
        "elsewhere if it is not to count.",
        previous.day, (folder / "").parent_path().string(), previous.day + 1);
  }
}

// The feedback keys do not carry over, and the default would give plausible feedback of another
// kind.
void check_kind_is_meant(const Assignments& user, const History& previous) {
  const FeedbackKind& before = feedback_kind(previous.startup->settings);
  if (before.basis == Basis::kScript && user.contains("feedback.python") &&
      previous.startup->user.contains("feedback.range") && !user.contains("feedback.range"))
    throw InputError(
        "its script had a feedback.range, and this config gives none. Give that again.");
  if (user.contains("feedback.kind") || user.contains("feedback.python") ||
      before.name == "probability" || before.basis == Basis::kRegression)
    return;
  throw InputError(
      "its feedback was of the kind {}, and this config names none. Copy that day's feedback keys, "
      "or set feedback.kind if it is to change.",
      before.name);
}

}  // namespace

std::optional<Model> carry_over(const Assignments& user, pb::Opening& opening) {
  const Settings settings = with({}, user);
  const History previous = History::read(settings.session.previous);
  const pb::Opening& before = previous.opening();
  if (opening.participant().empty()) opening.set_participant(before.participant());
  if (fold_case(before.participant()) != fold_case(opening.participant())) {
    throw InputError(R"(it is a session of "{}", not of "{}". Give this participant's own.)",
                     before.participant(), opening.participant());
  }
  if (is_same_folder(settings.session.previous, settings.session.folder))
    throw InputError("it is this session's own folder. Give the new day a new session.folder.");
  check_is_latest(settings, previous);
  if (!has_runs_after(settings.session.folder, previous, settings.session.previous))
    check_kind_is_meant(user, previous);
  const auto& plan = settings.session.runs;
  const bool needs_its_model =
      settings.session.model.empty() &&
      (plan.empty() || run_type_named(plan.front().type) != RunType::kTraining);
  if (const unsigned run = previous.disowned_run_of(previous.next_model());
      needs_its_model && run > 0 && !previous.is_accepted(previous.next_model()))
    throw InputError(
        "its last model was trained on run {}, which was then excluded. Resume that day with its "
        "config and give boldloop ctl retrain, or give session.model.",
        run);
  opening.set_day(previous.day + 1);
  opening.set_previous_id(previous.id);
  if (settings.feedback.reward_share > 0) opening.set_threshold(previous.next_threshold());
  opening.set_arm(before.arm());
  opening.set_is_blind(previous.is_blind());
  opening.set_follows_unblinding(before.follows_unblinding() ||
                                 (before.is_blind() && !previous.is_blind()));
  *opening.mutable_donors() = before.donors();
  const auto model = previous.model(previous.next_model());
  return model ? std::optional(*model) : std::nullopt;
}

}  // namespace boldloop
