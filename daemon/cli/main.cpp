#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/command.h"
#include "library/inputs.h"

namespace boldloop {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitBadInput = 2;

int run_program(int argc, char** argv) {
  CLI::App program("Real-time fMRI decoding for neurofeedback.", "boldloop");
  program.set_version_flag("--version", "boldloop " BOLDLOOP_VERSION);
  program.require_subcommand(0, 1);
  for (const auto add :
       {add_demo,   add_train,   add_decode,   add_compare, add_permute,    add_samples,
        add_roi,    add_serve,   add_replay,   add_listen,  add_ctl,        add_report,
        add_export, add_verify,  add_allocate, add_unblind, add_preprocess, add_convert,
        add_check,  add_inspect, add_keygen,   add_config,  add_simulate,   add_bench}) {
    add(program);
  }
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : kExitBadInput;
  }
  if (!program.get_subcommands().empty()) return 0;
  std::cerr << program.help();
  return kExitBadInput;
}

}  // namespace
}  // namespace boldloop

int main(int argc, char** argv) {
  int status = boldloop::kExitFailure;
  try {
    spdlog::set_default_logger(spdlog::stderr_color_mt("messages"));
    spdlog::set_pattern("%^%l%$: %v");
    boldloop::silence_libraries();
    status = boldloop::run_program(argc, argv);
  } catch (const boldloop::InputError& error) {
    spdlog::error("{}", error.what());
    status = boldloop::kExitBadInput;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  spdlog::shutdown();
  return status;
}
