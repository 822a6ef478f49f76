#include "session/setup/screen.h"

#include <spdlog/spdlog.h>

#include <boost/algorithm/string.hpp>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"

namespace boldloop {
namespace {

Screen::Picture read_picture(const Path& path) {
  constexpr std::size_t kMaxBytes = 4 << 20;
  std::string bytes = read_file(path, kMaxBytes);
  if (bytes.starts_with("\x89PNG")) return {"image/png", std::move(bytes)};
  if (bytes.starts_with("\xFF\xD8\xFF")) return {"image/jpeg", std::move(bytes)};
  if (bytes.starts_with("GIF8")) return {"image/gif", std::move(bytes)};
  throw InputError("is no PNG, JPEG or GIF picture. Save it as one of those.");
}

bool mentions(const std::string& text, const std::string& name) {
  // A letter or two are part of any text.
  constexpr std::size_t kShortestPart = 3;
  if (name.size() >= kShortestPart) return fold_case(text).contains(fold_case(name));
  std::vector<std::string> words;
  boost::split(words, fold_case(text), boost::is_space() || boost::is_punct());
  return fold_case(text) == fold_case(name) || std::ranges::contains(words, fold_case(name));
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
  for (const RunPlan& run : plan.runs()) warn_of_masking(run, plan.known_events(run), classes);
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
    if (bare != events.end() && name != kRestName && !events.contains(name))
      throw InputError(
          R"(screen.text or screen.pictures has a cue for "{}", but no run has such an event, and "{}" has no cue. Correct the name, or remove it.)",
          name, *bare);
  }
}

void Screen::warn_of_masking(const RunPlan& run, const Events& events,
                             const std::vector<std::string>& classes) const {
  const auto secrets = secrets_of(run.type, run.target, classes);
  const auto masked = std::ranges::find_if(events.list, [&](const Event& event) {
    return cues_.contains(fold_case(event.name)) && cue_for(event.name, secrets).is_masked;
  });
  if (masked == events.list.end()) return;
  spdlog::warn(
      "the cue for \"{}\" could tell the target of planned run {}, so the participant's page shows "
      "a green cross in its place. To show it, name no class in the cue or, for a picture, in the "
      "event.",
      masked->name, std::max(run.place, 1));
}

Screen::Cue Screen::cue_for(const std::string& event,
                            const std::vector<std::string>& secrets) const {
  const auto tells = [&](const std::string& text) {
    return std::ranges::any_of(secrets, [&](const auto& secret) { return mentions(text, secret); });
  };
  const auto found = cues_.find(fold_case(event));
  Cue cue = found != cues_.end() ? found->second : Cue{event == kRestName ? "" : event, "", false};
  const bool hides_text = tells(cue.text), hides_picture = !cue.picture.empty() && tells(event);
  if (hides_text) cue.text.clear();
  if (hides_picture) cue.picture.clear();
  cue.is_masked = (hides_text || hides_picture) && event != kRestName;
  return cue;
}

std::vector<std::string> secrets_of(RunType type, const std::string& target,
                                    std::vector<std::string> classes) {
  if (type == RunType::kTraining || target.empty()) return {};
  classes.push_back(target);
  std::erase_if(classes, [](const std::string& name) { return fold_case(name) == kRestName; });
  return classes;
}

}  // namespace boldloop
