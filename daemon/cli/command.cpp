#include "cli/command.h"

#include <fmt/core.h>
#include <tbb/global_control.h>

#include <cstdio>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "library/inputs.h"
#include "plugins/registry/site_plugins.h"
#include "plugins/transport/gate.h"
#include "session/record/journal_file.h"

namespace boldloop {

namespace {

// Whichever command it is, no output may take the place of what cannot be made again.
void protect_records(const CLI::App& command, const Settings& settings) {
  std::vector<std::string> kept = command.get_option("--config")->results();
  kept.insert(kept.end(),
              {settings.network.key, settings.session.console_token, settings.trial.allocation});
  for (const char* name :
       {"--output", "--motion", "--features", "--picture", "--save-reference", "--save-mask"}) {
    const CLI::Option* option = command.get_option_no_throw(name);
    if (option == nullptr || option->empty()) continue;
    const Path output = option->results().front();
    protect_files(output, kept);
    if (is_journal(output) || is_key_file(output))
      throw InputError(
          "{}: is a session's journal or a key, and this command would overwrite it. Choose "
          "another name.",
          output.string());
  }
}

}  // namespace

Command::Command(CLI::App& program, const std::string& name, const std::string& summary,
                 const std::string& example)
    : app_(program.add_subcommand(name, summary)) {
  app_->footer("Example:\n  boldloop " + name + " " + example);
}

void Command::add_threads_option() const {
  const auto limit = std::make_shared<std::optional<tbb::global_control>>();
  app_->add_option_function<std::size_t>(
          "--threads,--n_cpus",
          [limit](std::size_t count) {
            limit->emplace(tbb::global_control::max_allowed_parallelism, count);
          },
          "At most this many (default: one for each core)")
      ->check(number_from(1, 4096));
}

void Command::on_run(std::function<void(const Assignments&)> action) const {
  auto* config = app_->add_option("--config", "Settings; see boldloop config")->type_name("FILE");
  auto sets = std::make_shared<std::vector<std::string>>();
  app_->add_option("--set", *sets, "One setting, which overrides the file")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app_->callback([app = app_, config, sets, action = std::move(action)] {
    Assignments assignments;
    if (config->count() > 0) assignments = read_config(config->as<std::string>());
    for (const std::string& text : *sets) {
      const auto [key, value] = parse_assignment(text);
      assignments[key] = value;
    }
    const Settings settings = with({}, assignments);
    protect_records(*app, settings);
    for (const Path& library : settings.plugins.libraries) load_site_plugin(library);
    set_gate(settings);
    action(assignments);
  });
}

CLI::Validator number_from(double low, double high) {
  return {[=](const std::string& text) {
            const auto value = parse_number(text);
            if (value && *value >= low && *value <= high) return std::string();
            return fmt::format("{} is out of range. Give a number from {} to {}.", text, low, high);
          },
          ""};
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace boldloop
