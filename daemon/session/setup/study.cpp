#include "session/setup/study.h"

#include "base/error.h"
#include "base/gzip.h"
#include "decode/decoder.h"
#include "decode/model_file.h"
#include "session/setup/carry_over.h"
#include "session/setup/preflight.h"

namespace boldloop {
namespace {

pb::Opening first_day(const Settings& settings) {
  pb::Opening opening;
  opening.set_participant(settings.session.participant);
  opening.set_day(1);
  opening.set_threshold(settings.feedback.threshold);
  return opening;
}

std::uint32_t images_crc32(const TrainingData& data) {
  std::string sums;
  const auto add = [&](const NamedImage& image) {
    const PackedVolume packed = pack(image.volume);
    pb::Grid grid;
    to_proto(packed.grid, grid);
    sums += fmt::format("{} {}", crc32_of(packed.bytes), grid.SerializeAsString());
  };
  for (const auto* image : {&data.mask, &data.roi, &data.anat}) {
    if (*image) add(**image);
    sums += ';';
  }
  std::ranges::for_each(data.tissues, add);
  return crc32_of(sums);
}

}  // namespace

Study::Study(Assignments user_settings, const ImageReader& read_image)
    : user(std::move(user_settings)), settings(with({}, user)), opening(first_day(settings)) {
  const auto& session = settings.session;
  if (!session.previous.empty())
    first_model = about("session.previous", [&] { return carry_over(user, opening); });
  if (!session.model.empty()) first_model = read_model(session.model);
  if (!session.mask.empty()) training.mask = read_image(session.mask);
  if (!session.roi.empty()) training.roi = read_image(session.roi);
  if (!session.anat.empty()) training.anat = read_image(session.anat);
  std::ranges::transform(session.tissues, std::back_inserter(training.tissues), read_image);
  std::ranges::transform(settings.feedback.regions, std::back_inserter(regions), read_image);
  std::ranges::transform(settings.trial.control_regions, std::back_inserter(control_regions),
                         read_image);
  training.classes = session.classes;
  opening.set_images_crc32(images_crc32(training));
  configured_grid({}, settings);
  refuse_offline(settings);
  if (first_model) {
    const Path name = session.model.empty() ? session.previous : session.model;
    settings = about(name.string(), [&] { return over_model(first_model->settings, user); });
  }
  plan = SessionPlan(settings, first_model ? first_model->tr_s : settings.run.tr_s);
  if (first_model) adapt(*first_model);
  read_script();
  arms = ArmAssignment(settings, opening);
  preflight(*this);
  screen = Screen(settings, plan, known_classes(*this, first_model ? &*first_model : nullptr));
}

Study::Study(Assignments user_settings, Model model, std::optional<Events> events)
    : user(std::move(user_settings)) {
  std::erase_if(user, [](const auto& each) { return each.first.starts_with("session."); });
  settings = over_model(model.settings, user);
  settings.session = {};
  opening = first_day(settings);
  plan = SessionPlan(settings, model.tr_s, std::move(events));
  first_model = std::move(model);
  read_script();
}

void Study::read_script() {
  if (!settings.feedback.python.empty()) opening.set_script(script.emplace(settings).text);
}

void Study::adapt(Model& model) const {
  const auto place = [&](const std::vector<NamedImage>& images, std::vector<Mask>& masks) {
    if (!images.empty()) masks.clear();
    for (const NamedImage& image : images)
      masks.push_back(place_mask(image, model.reference, MaskUse::kRegion));
  };
  place(regions, model.reference.regions);
  place(control_regions, model.reference.control_regions);
  check_regions_differ(*this, model.reference);
  const Settings under_it = over_model(model.settings, user);
  if (!model.readouts.empty()) check_kind_fits(under_it);
  static_cast<void>(Decoder(model, under_it, std::nullopt));
  check_targets(*this, &model);
}

const std::vector<std::string>& Study::rest_names(const Model* model) const {
  return (model == nullptr || user.contains("labels.rest") ? settings : model->settings)
      .labels.rest;
}

}  // namespace boldloop
