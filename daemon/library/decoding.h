#pragma once

#include "decode/decoder.h"
#include "library/sources.h"

namespace boldloop {

// A model, the user's settings on top of its own, and the run and its schedule if there are any.
struct DecodingInputs {
  // `name` is the model's, for messages.
  DecodingInputs(Model its_model, std::string name, const EventsSource& events_source,
                 const Assignments& user, const std::optional<ImageSource>& run_source = {});
  // From a file, which must hold a trained model.
  DecodingInputs(const std::string& model_path, const std::vector<std::string>& events_paths,
                 const Assignments& user, const Path& run_path = {});

  void require_trained() const;
  // Says which of the model's readouts it took, and refuses a run that it is not for.
  [[nodiscard]] Decoder make_decoder(DecoderOptions options = {}) const;

  Model model;
  std::string model_name;
  Settings settings;
  std::unique_ptr<RunReader> run;
  std::optional<Events> events;
};

// Decodes the whole run, and calls back after each volume. Refuses a run with no usable volume.
using OnVolume = std::function<void(const Decoder& decoder, Status status)>;
void decode_run(const DecodingInputs& inputs, DecoderOptions options, const OnVolume& on_volume);

// The results as TSV, with the score in the log. With `decisions`, a classifier's table has the
// SVM's own.
std::string decode_to_table(const DecodingInputs& inputs, bool decisions = false,
                            const OnVolume& on_volume = {});

}  // namespace boldloop
