#include "review/verify.h"

#include <fmt/core.h>

#include "cli/command.h"

namespace boldloop {
namespace {

void run_verify(const Path& folder) {
  const History history = History::read(folder);
  int volume_count = 0, differing_count = 0;
  for (const RunHistory& run : history.runs) {
    if (run.is_damaged) {
      print(fmt::format("Run {}: the disk has lost how it began, so it cannot be decoded again\n",
                        run.number));
      volume_count += run.answered_count;
      differing_count += run.answered_count;
      continue;
    }
    const Agreement agreement = verify_run(history, run);
    print(fmt::format("Run {}: {} volumes, {} differ; the largest difference is {:.2g}\n",
                      run.number, agreement.volume_count, agreement.differing_count,
                      agreement.largest_difference));
    volume_count += agreement.volume_count;
    differing_count += agreement.differing_count;
  }
  if (differing_count > 0)
    throw std::runtime_error(fmt::format("{}: {} of {} volumes do not give their recorded results.",
                                         folder.string(), differing_count, volume_count));
  print(fmt::format("All {} volumes give their recorded results\n", volume_count));
}

}  // namespace

void add_verify(CLI::App& program) {
  const Command command(program, "verify",
                        "Replay a recorded session, and compare every result with the record",
                        "sessions/p01-day1");
  const auto folder = std::make_shared<std::string>();
  command->add_option("session", *folder, "Its folder")->type_name("DIR")->required();
  command.on_run([folder](const Assignments&) { run_verify(*folder); });
}

}  // namespace boldloop
