#include "decode/model_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "decode/probability.h"
#include "preprocess/measurement.h"
#include "proto/model.pb.h"
#include "volume/run.h"

namespace boldloop {
namespace {

constexpr std::string_view kModelMagic = "boldloop model";
constexpr std::size_t kMaxModelBytes = 1 << 30;

void require_intact(bool condition, std::string_view part) {
  if (!condition) throw InputError("is damaged ({}). Copy it again, or train again.", part);
}

void store(const auto& values, auto* field) { field->Assign(values.begin(), values.end()); }

void store(const Eigen::MatrixXf& matrix, pb::Matrix* message) {
  message->set_rows(matrix.rows());
  message->set_columns(matrix.cols());
  store(matrix.reshaped(), message->mutable_values());
}

void store(const std::vector<Mask>& masks, google::protobuf::RepeatedPtrField<pb::Voxels>* field) {
  for (const Mask& mask : masks) store(mask, field->Add()->mutable_voxels());
}

void store(const RegressionRecord& record, pb::RegressionRecord* message) {
  message->set_epsilon(record.epsilon);
  message->set_lowest(record.lowest);
  message->set_highest(record.highest);
  message->set_correlation(record.correlation);
  message->set_error(record.error);
  message->set_deviation(record.deviation);
  message->set_tested(record.tested);
  message->set_unanswered(record.unanswered);
}

void store(const TrainedReadout& trained, pb::Decoder* message) {
  const SvmWeights& weights = trained.weights;
  message->set_baseline(std::string(name_of(trained.baseline)));
  store(trained.voxels, message->mutable_voxels());
  store(weights.mean, message->mutable_mean());
  store(weights.gain, message->mutable_gain());
  store(weights.projection, message->mutable_projection());
  store(weights.support_vectors, message->mutable_support_vectors());
  message->set_gamma(weights.gamma);
  store(weights.weights, message->mutable_weights());
  store(weights.bias, message->mutable_bias());
  store(weights.centre, message->mutable_centre());
  message->set_slope(weights.slope);
  store(trained.patterns, message->mutable_patterns());
  store(trained.t_maps, message->mutable_t_maps());
  store(weights.class_order, message->mutable_class_order());

  const TrainingRecord& training = trained.training;
  pb::TrainingRecord* record = message->mutable_training();
  record->set_c(training.c);
  record->set_components(training.components);
  record->set_support_vectors(training.support_vectors);
  record->set_volumes(training.volumes);
  record->set_held_out(training.held_out);
  record->set_folds(training.folds);
  store(training.confusion.cast<float>().eval(), record->mutable_confusion());
  store(training.unanswered, record->mutable_unanswered());
  record->set_flagged(training.flagged);
  record->set_blocks(training.blocks);
  record->set_calibration_error(training.calibration_error);
  store(training.rest_probabilities, record->mutable_rest_probabilities());
  record->set_motion_accuracy(training.motion_accuracy);
  record->set_global_accuracy(training.global_accuracy);
  if (training.regression) store(*training.regression, record->mutable_regression());
}

Eigen::MatrixXf load(const google::protobuf::RepeatedField<float>& values, Eigen::Index rows,
                     Eigen::Index columns = 1) {
  require_intact(rows <= kMaxVoxels && columns <= kMaxVoxels && values.size() == rows * columns,
                 "sizes disagree");
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Map(values.data(), rows, columns);
  require_intact(matrix.allFinite(), "a number is not finite");
  return matrix;
}

// Empty, or with the given number of rows.
Eigen::MatrixXf load(const pb::Matrix& matrix, Eigen::Index rows) {
  return matrix.values().empty() ? Eigen::MatrixXf()
                                 : load(matrix.values(), rows, matrix.columns());
}

Mask load(const google::protobuf::RepeatedField<int>& voxels, const Grid& grid) {
  Mask mask(voxels.begin(), voxels.end());
  require_intact(!mask.empty() && std::ranges::is_sorted(mask) && mask.front() >= 0 &&
                     mask.back() < grid.voxel_count(),
                 "a mask is out of range");
  return mask;
}

std::vector<Mask> load(const google::protobuf::RepeatedPtrField<pb::Voxels>& messages,
                       const Grid& grid) {
  std::vector<Mask> masks;
  for (const pb::Voxels& message : messages) masks.push_back(load(message.voxels(), grid));
  return masks;
}

RegressionRecord load(const pb::RegressionRecord& record) {
  constexpr unsigned kMaxCount = 1'000'000;
  require_intact(
      record.lowest() < record.highest() && record.tested() <= kMaxCount &&
          record.unanswered() <= kMaxCount &&
          std::isfinite(record.highest() - record.lowest() + record.correlation() + record.error()),
      "a number is out of range");
  return {record.epsilon(),
          record.lowest(),
          record.highest(),
          record.correlation(),
          record.error(),
          record.deviation(),
          static_cast<int>(record.tested()),
          static_cast<int>(record.unanswered())};
}

TrainingRecord load(const pb::TrainingRecord& record, int class_count) {
  require_intact(record.unanswered_size() == class_count, "sizes disagree");
  const auto is_count = [](double value) { return value >= 0 && value <= 1e6; };
  require_intact(std::ranges::all_of(record.confusion().values(), is_count) &&
                     std::ranges::all_of(record.unanswered(), is_count),
                 "a number is out of range");
  return {record.c(),
          static_cast<int>(record.components()),
          static_cast<int>(record.support_vectors()),
          static_cast<int>(record.volumes()),
          record.held_out(),
          static_cast<int>(record.folds()),
          load(record.confusion().values(), class_count, class_count).cast<int>(),
          Eigen::VectorX<unsigned>::Map(record.unanswered().data(), class_count).cast<int>(),
          static_cast<int>(record.flagged()),
          static_cast<int>(record.blocks()),
          record.calibration_error(),
          load(record.rest_probabilities(), record.rest_probabilities().empty() ? 0 : class_count),
          record.motion_accuracy(),
          record.global_accuracy(),
          record.has_regression() ? std::optional(load(record.regression())) : std::nullopt};
}

TrainedReadout load(const pb::Decoder& message, const Model& model) {
  const int class_count = static_cast<int>(model.classes.size());
  const bool regresses = is_regression(model.settings);
  require_intact(message.training().has_regression() == regresses,
                 "its decoders are of the wrong kind");
  const int decision_count = regresses ? 1 : pair_count(class_count);
  TrainedReadout trained;
  if (message.baseline() == name_of(BaselineKind::kRest)) trained.baseline = BaselineKind::kRest;
  require_intact(message.baseline() == name_of(trained.baseline), "unknown baseline");
  trained.voxels = load(message.voxels(), model.reference.volume.grid);
  trained.patterns = load(message.patterns(), std::ssize(model.mask));
  trained.t_maps = load(message.t_maps(), std::ssize(model.mask));
  for (const Eigen::MatrixXf* maps : {&trained.patterns, &trained.t_maps})
    require_intact(maps->size() == 0 || maps->cols() == std::max(class_count, 1), "sizes disagree");
  trained.training = load(message.training(), class_count);

  SvmWeights& weights = trained.weights;
  Eigen::Index width = std::ssize(trained.voxels);  // Of the vector that the next step takes.
  weights.mean = load(message.mean(), width);
  weights.gain = load(message.gain(), width);
  weights.projection = load(message.projection(), width);
  if (weights.projection.size() > 0) width = weights.projection.cols();
  weights.support_vectors = load(message.support_vectors(), width);
  if (weights.is_rbf()) width = weights.support_vectors.cols();
  weights.weights = load(message.weights().values(), width, decision_count);
  weights.bias = load(message.bias(), decision_count);
  weights.centre = load(message.centre(), pair_count(class_count));
  weights.gamma = message.gamma();
  weights.slope = message.slope();
  weights.class_order.assign(message.class_order().begin(), message.class_order().end());
  require_intact(std::ranges::is_permutation(weights.class_order, std::views::iota(0, class_count)),
                 "its classes are out of order");
  require_intact(
      weights.gamma >= 0 && weights.slope > 0 && std::isfinite(weights.gamma + weights.slope),
      "a number is out of range");
  return trained;
}

Model load(const pb::Model& message) {
  const pb::Reference& reference = message.reference();
  const Grid grid = from_proto(reference.grid());
  Model model{{{grid, load(reference.volume(), grid.voxel_count())}, load(reference.brain(), grid)},
              load(reference.mask(), grid),
              {message.classes().begin(), message.classes().end()},
              checked_tr_s(message.tr_s(), 0),
              with({}, {message.settings().begin(), message.settings().end()}),
              {}};
  require_intact(reference.tissues_size() <= kMaxTissues, "it has too many tissues");
  model.reference.tissues = load(reference.tissues(), grid);
  model.reference.regions = load(reference.regions(), grid);
  model.reference.control_regions = load(reference.control_regions(), grid);
  model.reference.slice_times_s.assign(reference.slice_times_s().begin(),
                                       reference.slice_times_s().end());
  const int class_count = message.classes_size();
  if (class_count == 0 && message.decoders().empty()) return model;
  require_intact((is_regression(model.settings) ? class_count == 0
                                                : class_count >= 2 && class_count <= kMaxClasses) &&
                     std::ranges::all_of(model.classes, is_plain_text),
                 "its classes are unusable");
  for (const auto& trained : message.decoders()) {
    model.readouts.push_back(load(trained, model));
  }
  require_intact(
      !model.readouts.empty() && model.readouts.back().baseline == BaselineKind::kRunning,
      "a decoder is missing");
  return model;
}

// Format 1 knew none of these stages, and its probabilities were even at the SVM's own threshold.
void upgrade_from_format_1(pb::Model& message) {
  for (const char* key :
       {"preprocess.despike", "nuisance.motion", "nuisance.global", "features.whiten"})
    (*message.mutable_settings())[key] = "false";
  for (const char* key : {"artifact.displacement_mm", "artifact.slice_drop"})
    (*message.mutable_settings())[key] = "0";
  for (pb::Decoder& trained : *message.mutable_decoders())
    trained.mutable_centre()->Resize(trained.bias_size(), 0);
}

// Up to format 3, events were taken to the letter, and a run's first volumes on trust.
void upgrade_from_format_3(pb::Model& message) {
  for (const char* key : {"labels.shortest_rest_s", "artifact.unsteady_share"})
    (*message.mutable_settings())[key] = "0";
}

}  // namespace

std::string serialise(const Model& model) {
  pb::Model message;
  pb::Reference* reference = message.mutable_reference();
  to_proto(model.reference.volume.grid, *reference->mutable_grid());
  store(model.reference.volume.voxels, reference->mutable_volume());
  store(model.reference.brain, reference->mutable_brain());
  store(model.mask, reference->mutable_mask());
  store(model.reference.tissues, reference->mutable_tissues());
  store(model.reference.regions, reference->mutable_regions());
  store(model.reference.control_regions, reference->mutable_control_regions());
  store(model.reference.slice_times_s, reference->mutable_slice_times_s());
  store(model.classes, message.mutable_classes());
  message.set_tr_s(model.tr_s);
  const Assignments settings = model_settings(model.settings);
  message.mutable_settings()->insert(settings.begin(), settings.end());
  for (const TrainedReadout& trained : model.readouts) store(trained, message.add_decoders());
  if (message.ByteSizeLong() > kMaxModelBytes - 100) {
    throw InputError("the model would pass the limit of {} MiB. Select fewer voxels.",
                     kMaxModelBytes >> 20);
  }

  pb::ModelFile file;
  file.set_magic(std::string(kModelMagic));
  file.set_format_version(kModelFormatVersion);
  {
    google::protobuf::io::StringOutputStream bytes(file.mutable_model());
    google::protobuf::io::CodedOutputStream stream(&bytes);
    stream.SetSerializationDeterministic(true);  // The same training gives the same file.
    message.SerializeToCodedStream(&stream);
  }
  file.set_crc32(crc32_of(file.model()));
  return file.SerializeAsString();
}

Model parse_model(const std::string& bytes) {
  pb::ModelFile file;
  const bool is_whole = file.ParseFromString(bytes);
  if (file.magic() != kModelMagic) {
    throw InputError(
        "is not a boldloop model, or is damaged. Give a file that boldloop train wrote.");
  }
  if (file.format_version() > kModelFormatVersion) {
    throw InputError("has format version {}, and this boldloop reads up to {}. Upgrade boldloop.",
                     file.format_version(), kModelFormatVersion);
  }
  require_intact(is_whole && file.format_version() > 0 && file.crc32() == crc32_of(file.model()),
                 "it is truncated, or its checksum is wrong");
  pb::Model message;
  require_intact(message.ParseFromString(file.model()), "its contents cannot be read");
  if (file.format_version() == 1) upgrade_from_format_1(message);
  if (file.format_version() <= 3) upgrade_from_format_3(message);
  Model model = load(message);
  model.format_version = static_cast<int>(file.format_version());
  return model;
}

Model read_model(const Path& path) {
  return about(path.string(), [&] { return parse_model(read_file(path, kMaxModelBytes)); });
}

}  // namespace boldloop
