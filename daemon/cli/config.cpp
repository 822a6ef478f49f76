#include "cli/command.h"

namespace boldloop {

void add_config(CLI::App& program) {
  const Command command(program, "config",
                        "Print every setting with its meaning and value, as TOML",
                        "--set labels.lag_s=6 > study.toml");
  command.on_run([](const Assignments& user) { print(describe_settings(with({}, user))); });
}

}  // namespace boldloop
