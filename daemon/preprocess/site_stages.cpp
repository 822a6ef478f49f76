#include "preprocess/site_stages.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace boldloop {
namespace {

auto& site_stage_makers() {
  static std::map<std::string, std::function<std::unique_ptr<SiteStage>(const std::string&)>>
      makers;
  return makers;
}

}  // namespace

void register_site_stage(const std::string& name,
                         std::function<std::unique_ptr<SiteStage>(const std::string&)> make) {
  site_stage_makers()[name] = std::move(make);
}

SiteStages::SiteStages(const std::vector<std::string>& stages) {
  for (const std::string& stage : stages) {
    const std::string name = stage.substr(0, stage.find(':'));
    if (!site_stage_makers().contains(name)) {
      throw InputError(
          "the stage \"{}\" is in no loaded plugin. Add its library to plugins.libraries.", name);
    }
    stages_.push_back(
        site_stage_makers().at(name)(stage.substr(std::min(stage.size(), name.size() + 1))));
  }
}

bool SiteStages::process(Volume& volume) {
  return std::ranges::all_of(stages_, [&](const auto& stage) { return stage->process(volume); });
}

}  // namespace boldloop
