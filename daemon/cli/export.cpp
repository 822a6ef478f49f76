#include <spdlog/spdlog.h>

#include "cli/command.h"
#include "review/bids_export.h"

namespace boldloop {

void add_export(CLI::App& program) {
  struct Options {
    std::vector<Path> sessions;
    Path output;
  };
  const Command command(program, "export",
                        "Write recorded sessions as a BIDS data set, with their results and models",
                        "sessions/p01-day1 sessions/p01-day2 -o bids");
  const auto options = std::make_shared<Options>();
  command->add_option("sessions", options->sessions, "Their folders")->type_name("DIR")->required();
  command->add_option("-o,--output", options->output, "The data set, new or to be added to")
      ->type_name("DIR")
      ->required();
  command.on_run([options](const Assignments&) {
    for (const Path& folder : options->sessions)
      spdlog::info("wrote {}", export_session(History::read(folder), options->output).string());
  });
}

}  // namespace boldloop
