#include <fmt/core.h>

#include "base/clock.h"
#include "cli/command.h"
#include "session/record/history.h"

namespace boldloop {
namespace {

void run_unblind(const Path& folder) {
  const History history = History::read(folder);
  if (history.is_blind()) {
    const auto journal = std::make_shared<JournalFile>(folder, DiskUse::kAppend);
    journal->scan();
    const auto entry = std::make_shared<Entry>();
    entry->record.set_unix_time_s(unix_time_s());
    *entry->record.mutable_request() = request_to(Action::kUnblind);
    journal->append({entry});
  }
  print(fmt::format("{}\t{}\n", history.opening().participant(), name_of(history.opening().arm())));
}

}  // namespace

void add_unblind(CLI::App& program) {
  const Command command(program, "unblind",
                        "Print a recorded session's arm, and lift its blinding for good",
                        "sessions/p01-day1");
  const auto folder = std::make_shared<std::string>();
  command->add_option("session", *folder, "Its folder")->type_name("DIR")->required();
  command.on_run([folder](const Assignments&) { run_unblind(*folder); });
}

}  // namespace boldloop
