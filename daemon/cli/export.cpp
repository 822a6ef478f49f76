#include <spdlog/spdlog.h>

#include "cli/command.h"
#include "review/bids_export.h"
#include "session/record/days.h"

namespace boldloop {

void add_export(CLI::App& program) {
  struct Options {
    std::vector<Path> sessions;
    Path output, set_aside;
  };
  const Command command(program, "export",
                        "Write recorded sessions as a BIDS data set, with their results and models",
                        "sessions/p01-day1 sessions/p01-day2 -o bids");
  const auto options = std::make_shared<Options>();
  command->add_option("sessions", options->sessions, "Their folders")->type_name("DIR")->required();
  command->add_option("-o,--output", options->output, "The data set, new or to be added to")
      ->type_name("DIR")
      ->required();
  command
      ->add_option("--set-aside", options->set_aside,
                   "A second data set, for the runs and volumes that the first leaves out")
      ->type_name("DIR");
  command.on_run([options](const Assignments&) {
    for (const History& day : read_days(options->sessions)) {
      spdlog::info("wrote {}", export_session(day, options->output).string());
      if (!options->set_aside.empty())
        spdlog::info("wrote {}", export_set_aside(day, options->set_aside).string());
    }
  });
}

}  // namespace boldloop
