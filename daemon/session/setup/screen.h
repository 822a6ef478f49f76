#pragma once

#include "session/setup/session_plan.h"

namespace boldloop {

// What the participant's page shows for each event, with the pictures read and checked.
class Screen {
 public:
  struct Picture {
    std::string media_type, bytes;
  };
  struct Cue {
    std::string text;
    std::string picture;     // Its name among pictures(), or empty.
    bool is_masked = false;  // It would tell the target, so a neutral sign stands in.
  };

  Screen() = default;
  // `classes` are those that are known before the scan.
  Screen(const Settings& settings, const SessionPlan& plan,
         const std::vector<std::string>& classes);

  // Nothing that it gives names one of `secrets`, or is a picture of one.
  [[nodiscard]] Cue cue_for(const std::string& event,
                            const std::vector<std::string>& secrets) const;
  // A name changes with the picture's contents, and tells nothing of them.
  [[nodiscard]] const std::map<std::string, Picture>& pictures() const { return pictures_; }

 private:
  void check_names(const SessionPlan& plan) const;
  void check_secrecy(const SessionPlan& plan, const std::vector<std::string>& classes) const;

  std::map<std::string, Cue> cues_;  // By the event's folded name.
  std::map<std::string, Picture> pictures_;
};

// What a run must not show. With a fixed target that is every class, since showing the others would
// single it out.
std::vector<std::string> secrets_of(RunType type, const std::string& target,
                                    std::vector<std::string> classes);

}  // namespace boldloop
