#include "session/setup/screen.h"

#include <spdlog/spdlog.h>

#include <ranges>
#include <regex>
#include <set>

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "design/schedule.h"

namespace boldloop {
namespace {

Screen::Picture read_picture(const Path& path) {
  constexpr std::size_t kMaxBytes = 4 << 20;
  std::string bytes = read_file(path, kMaxBytes);
  const auto whole = [&](const char* media_type, bool has_end) -> Screen::Picture {
    if (!has_end) throw InputError("is cut short. Copy it again.");
    return {media_type, std::move(bytes)};
  };
  if (bytes.starts_with("\x89PNG")) return whole("image/png", bytes.contains("IEND"));
  if (bytes.starts_with("\xFF\xD8\xFF"))
    return whole("image/jpeg",
                 bytes.find("\xFF\xD9", bytes.rfind("\xFF\xDA")) != std::string::npos);
  if (bytes.starts_with("GIF8")) return whole("image/gif", bytes.ends_with(';'));
  throw InputError("is no PNG, JPEG or GIF picture. Save it as one of those.");
}

// With one space before and after each word, whatever parted them. "seeFaces" is two.
std::string spaced_words(const std::string& text) {
  static const std::regex hump("([a-z0-9])([A-Z])"), gap(R"([\x00-/:-@\[-`{-~]+)");
  return std::regex_replace(" " + fold_case(std::regex_replace(text, hump, "$1 $2")) + " ", gap,
                            " ");
}

// At the start of a word, so that "faces" has "face". A letter or two must be a whole word.
bool mentions(const std::string& text, const std::string& name) {
  constexpr std::size_t kShortestStart = 3;
  for (const std::string& spelling : {name, fold_case(name)}) {
    std::string wanted = spaced_words(spelling);
    if (name.size() >= kShortestStart && wanted.size() > 1) wanted.pop_back();
    if (wanted.size() > 1 &&
        (spaced_words(text).contains(wanted) || spaced_words(fold_case(text)).contains(wanted)))
      return true;
  }
  return fold_case(text) == fold_case(name);
}

bool mentions_any(const std::string& text, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const auto& name) { return mentions(text, name); });
}

}  // namespace

Screen::Screen(const Settings& settings, const SessionPlan& plan,
               const std::vector<std::string>& classes) {
  const auto cue_of = [&](const std::string& event) -> Cue& {
    Events one{"", {{0, 0, trim(event)}}};
    name_rest(one, settings.labels.rest);
    return cues_[fold_case(one.list.front().name)];
  };
  for (const auto& [event, text] : settings.screen.text) cue_of(event).text = text;
  for (const auto& [event, path] : settings.screen.pictures) {
    Picture picture =
        about("screen.pictures: " + path.string(), [&] { return read_picture(path); });
    const std::string name =
        fmt::format("{:08x}-{}", crc32_of(picture.bytes), picture.bytes.size());
    cue_of(event).picture = name;
    pictures_[name] = std::move(picture);
  }
  check_names(plan);
  check_secrecy(plan, classes);
}

// A cue for no event may be left from another day's plan. Beside an event with no cue, it is more
// likely misspelt.
void Screen::check_names(const SessionPlan& plan) const {
  std::set<std::string> events;
  for (const RunPlan& run : plan.runs()) {
    if (!plan.has_file(run)) return;
    for (const Event& event : plan.known_events(run).list) events.insert(fold_case(event.name));
  }
  events.erase(std::string(kRestName));
  const auto bare =
      std::ranges::find_if(events, [&](const auto& name) { return !cues_.contains(name); });
  for (const std::string& name : std::views::keys(cues_)) {
    if (name == kRestName || events.contains(name)) continue;
    if (bare == events.end()) {
      spdlog::warn(
          "screen.text or screen.pictures has a cue for \"{}\", but no run has such an event.",
          name);
      continue;
    }
    throw InputError(
        R"(screen.text or screen.pictures has a cue for "{}", but no run has such an event, and "{}" has no cue. Correct the name, or remove it.)",
        name, *bare);
  }
}

void Screen::check_secrecy(const SessionPlan& plan, const std::vector<std::string>& classes) const {
  std::set<std::string> checked;
  for (const RunPlan& run : plan.runs()) {
    const auto secrets = secrets_of(run.type, run.target, classes);
    for (const Event& event :
         secrets.empty() ? std::vector<Event>() : plan.known_events(run).list) {
      if (!checked.insert(event.name).second || !cues_.contains(fold_case(event.name)) ||
          !cue_for(event.name, secrets).is_masked)
        continue;
      // A class's own cue is for its training runs.
      if (!mentions_any(event.name, secrets))
        throw InputError(
            "screen.text for \"{}\" has a word that begins with the name of a class ({}), and so "
            "could tell the target of run {}. Reword it.",
            event.name, in_prose(secrets, "or"), std::max(run.place, 1));
      spdlog::warn(
          "the cue for \"{}\" could tell a fixed target, so in such runs the participant's page "
          "shows a green cross in its place.",
          event.name);
    }
  }
}

Screen::Cue Screen::cue_for(const std::string& event,
                            const std::vector<std::string>& secrets) const {
  const auto found = cues_.find(fold_case(event));
  Cue cue = found != cues_.end() ? found->second : Cue{event == kRestName ? "" : event, "", false};
  const bool hides_text = mentions_any(cue.text, secrets),
             hides_picture = !cue.picture.empty() && mentions_any(event, secrets);
  if (hides_text) cue.text.clear();
  if (hides_picture) cue.picture.clear();
  cue.is_masked = (hides_text || hides_picture) && event != kRestName;
  return cue;
}

std::vector<std::string> secrets_of(RunType type, const std::string& target,
                                    std::vector<std::string> classes) {
  if (type == RunType::kTraining || target.empty()) return {};
  if (find_class(classes, target) == kNoClass) classes.push_back(target);
  std::erase_if(classes, [](const std::string& name) { return fold_case(name) == kRestName; });
  return classes;
}

}  // namespace boldloop
