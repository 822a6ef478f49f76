#include "session/script/script_file.h"

#include "base/error.h"
#include "base/text.h"

namespace boldloop {
namespace {

std::size_t colon_in(const std::string& name) {
  const std::size_t colon = name.rfind(':');
  return colon == std::string::npos || name.find('/', colon) != std::string::npos ? name.size()
                                                                                  : colon;
}

}  // namespace

Path script_path(const Settings& settings) {
  return trim(settings.feedback.python.substr(0, colon_in(settings.feedback.python)));
}

std::string script_function(const Settings& settings) {
  const std::string& name = settings.feedback.python;
  return colon_in(name) < name.size() ? trim(name.substr(colon_in(name) + 1)) : "";
}

ScriptFile::ScriptFile(const Settings& settings)
    : path(absolute(script_path(settings))),
      function(script_function(settings)),
      command(settings.feedback.host) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  if (function.empty())
    throw InputError(
        R"(feedback.python names no function. Write "{}:score", with your function's name.)",
        path.filename().string());
  text = about(path.string(), [&] { return read_text(path); });
  if (text.size() > kMaxBytes)
    throw InputError(
        "{}: is larger than the limit of 1 MiB. Keep data and models in files of their own.",
        path.string());
  if (!command.empty()) return;
  const Path interpreter = settings.feedback.interpreter;
  command = {interpreter.has_parent_path() ? absolute(interpreter) : interpreter, "-u", "-c",
             std::string(embedded_boldloop_host_py())};
}

}  // namespace boldloop
