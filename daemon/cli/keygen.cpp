#include "base/error.h"
#include "cli/command.h"
#include "plugins/transport/gate.h"

namespace boldloop {

void add_keygen(CLI::App& program) {
  const Command command(program, "keygen",
                        "Write a key that encrypts and guards the ZeroMQ sockets", "-o lab.key");
  const auto output = std::make_shared<Path>();
  command->add_option("-o,--output", *output, "The file, for network.key on every machine")
      ->type_name("FILE")
      ->required();
  command.on_run([output](const Assignments&) {
    if (std::error_code ignored; exists(*output, ignored))
      throw InputError(
          "{}: already exists, and other machines may rely on it. Choose another name.",
          output->string());
    write_file(*output, make_key_file(), Audience::kOwner);
  });
}

}  // namespace boldloop
