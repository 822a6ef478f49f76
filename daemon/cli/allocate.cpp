#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "session/setup/allocation.h"
#include "session/words.h"

namespace boldloop {
namespace {

struct AllocateOptions {
  std::vector<std::string> participants, arms{"real", "yoked"};
  std::string output;
};

void run_allocate(AllocateOptions options) {
  if (std::error_code ignored; std::filesystem::exists(options.output, ignored))
    throw InputError("{}: already exists, and a trial may depend on it. Choose another name.",
                     options.output);
  std::vector<pb::Arm> arms;
  std::ranges::transform(options.arms, std::back_inserter(arms), arm_named);
  for (std::string& name : options.participants) name = trim(name);
  write_file(options.output, seal_allocation(options.participants, arms));
  spdlog::info("sealed the arms of {} participants in {}", options.participants.size(),
               options.output);
}

}  // namespace

void add_allocate(CLI::App& program) {
  const Command command(program, "allocate",
                        "Deal a blinded trial's arms out at random, into a sealed file",
                        "--participants p01,p02,p03,p04 --arms real,yoked -o trial.sealed");
  const auto options = std::make_shared<AllocateOptions>();
  command
      ->add_option("--participants", options->participants,
                   "Their codes, in the order of enrolment")
      ->type_name("A,B")
      ->delimiter(',')
      ->required();
  command
      ->add_option("--arms", options->arms,
                   "Of real, yoked and control; name one twice to double its share")
      ->type_name("A,B")
      ->delimiter(',')
      ->capture_default_str();
  command->add_option("-o,--output", options->output, "The file to write")
      ->type_name("FILE")
      ->required();
  command.on_run([options](const Assignments&) { run_allocate(*options); });
}

}  // namespace boldloop
