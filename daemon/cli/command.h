#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "base/settings.h"

namespace boldloop {

// Declares one subcommand, which takes --config and --set like all others.
class Command {
 public:
  Command(CLI::App& program, const std::string& name, const std::string& summary,
          const std::string& example);

  CLI::App* operator->() const { return app_; }

  // For commands that may share a cluster's node.
  void add_threads_option() const;

  // `action` gets the keys that the user set.
  void on_run(std::function<void(const Assignments&)> action) const;

 private:
  CLI::App* app_;
};

// Unlike CLI::Range, this refuses NaN.
CLI::Validator number_from(double low, double high);

// Writes results to standard output at once, and throws if that fails.
void print(std::string_view text);

void add_train(CLI::App& program);
void add_decode(CLI::App& program);
void add_compare(CLI::App& program);
void add_permute(CLI::App& program);
void add_samples(CLI::App& program);
void add_roi(CLI::App& program);
void add_serve(CLI::App& program);
void add_replay(CLI::App& program);
void add_listen(CLI::App& program);
void add_ctl(CLI::App& program);
void add_report(CLI::App& program);
void add_export(CLI::App& program);
void add_verify(CLI::App& program);
void add_allocate(CLI::App& program);
void add_unblind(CLI::App& program);
void add_preprocess(CLI::App& program);
void add_convert(CLI::App& program);
void add_check(CLI::App& program);
void add_inspect(CLI::App& program);
void add_keygen(CLI::App& program);
void add_config(CLI::App& program);
void add_simulate(CLI::App& program);
void add_bench(CLI::App& program);
void add_demo(CLI::App& program);

}  // namespace boldloop
