#include <fmt/core.h>

#include "base/clock.h"
#include "cli/command.h"
#include "session/record/history.h"
#include "session/study/allocation.h"

namespace boldloop {
namespace {

void run_unblind(const Path& folder) {
  const History history = History::read(folder);
  if (history.is_blind()) {
    const auto journal = std::make_shared<JournalFile>(folder, JournalFile::Access::kAppend);
    journal->scan();
    Entry entry;
    entry.record.set_unix_time_s(unix_time_s());
    entry.record.mutable_request()->set_action("unblind");
    journal->append(entry);
    journal->sync();
  }
  print(fmt::format("{}\t{}\n", history.opening.participant(), arm_name(history.opening.arm())));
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
