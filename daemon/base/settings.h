#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace boldloop {

inline constexpr double kMinTrSeconds = 0.05;
inline constexpr double kMaxTrSeconds = 30;

inline constexpr double kUsualLagSeconds = 4;

inline bool is_plausible_tr(double tr_s) { return tr_s >= kMinTrSeconds && tr_s <= kMaxTrSeconds; }

// One run of a session, as the config lists it.
struct PlannedRun {
  static constexpr std::string_view kMarkers = "markers";

  std::string type;
  Path events;  // Or kMarkers, or empty for the session's own.
  int volumes = 0;
  std::string target;
};

// Every combination of its factors' values is a candidate of a comparison.
struct Sweep {
  struct Factor {
    std::string key;
    std::vector<std::string> values;  // As TOML text.
  };

  std::string name;
  std::vector<Factor> factors;
};

// Every setting with its default. settings_keys.cpp gives each one's key, range and meaning.
struct Settings {
  struct {
    int discard_volumes = 0;
    double tr_s = 0;
    std::vector<double> voxel_mm;
    std::string axes;
    std::vector<double> slice_times_s;
  } run;
  struct {
    int echo = 0;
    std::string moco = "original";
  } scanner;
  struct {
    std::string onset_column = "onset";
    std::string duration_column = "duration";
    std::string name_column = "trial_type";
    std::string time_unit = "auto";
    double duration_s = 0;
    double start_s = 0;
    std::string start_at;
    std::string format = "auto";
  } events;
  struct {
    std::optional<double> lag_s = kUsualLagSeconds;  // Absent until training has estimated it.
    std::vector<std::string> rest{"rest"};
    double shortest_rest_s = 5;
    std::string target;
  } labels;
  struct Preprocess {
    bool slice_timing = false;
    bool motion = true;
    double fwhm_mm = 5;
    bool despike = true;
    std::vector<std::string> site_stages;
  } preprocess;
  struct Artifact {
    double displacement_mm = 0.5;
    double dvars_ratio = 3;
    double slice_drop = 0.15;
    double unsteady_share = 0.02;
  } artifact;
  struct {
    double rest_s = 25;
    double running_s = 180;
  } baseline;
  struct Nuisance {
    bool drift = false;
    bool motion = true;
    bool global = true;
    bool operator==(const Nuisance&) const = default;
  } nuisance;
  struct Glm {
    std::string response = "spm";
    double shift_s = 0;
    double high_pass_s = 128;
    int polynomial_order = 0;
    std::string noise = "ar1";
    bool operator==(const Glm&) const = default;
  } glm;
  struct {
    std::vector<std::string> mask, regions;
    Path brain = "/usr/share/mricron/templates/ch2bet.nii.gz";
    Path labels = "/usr/share/mricron/templates/aal.nii.gz";
  } atlas;
  struct {
    std::string scheme = "top";
    int count = 1000;
    int few_count = 100;
  } select;
  struct {
    std::string samples = "volumes";
    std::string scaling = "standard";
    double pca_variance = 0;
    bool whiten = true;
  } features;
  struct {
    std::string kernel = "linear";
    std::vector<double> c;
    std::vector<double> gamma;
    std::optional<double> epsilon;
  } svm;
  struct {
    bool whole_run = false;
    std::vector<double> normalise_mm;
    double low_pass_per_mm = 0;
    bool unsmooth = false;
    double vector_length = 0;
  } offline;
  struct {
    std::vector<Sweep> sweeps;
    std::string split = "runs";
    int permutations = 0;
  } compare;
  struct {
    std::string unit = "auto";
    int seed = 1;
  } permute;
  struct {
    Path folder;
    std::string participant;
    Path previous;
    std::string source;
    std::vector<std::string> sinks;
    std::string control, console;
    Path console_token;
    Path model;
    Path mask, roi, anat;
    std::vector<Path> tissues;
    std::vector<std::string> classes;
    std::vector<Path> events;
    int unsaved_triggers = 0;
    bool train_on_feedback = false;
    std::vector<PlannedRun> runs;
  } session;
  struct {
    std::string kind = "probability";
    std::string target;
    std::vector<Path> regions;
    std::string python;
    std::string interpreter = "python3";
    std::vector<std::string> host;
    double window_s = 30;
    std::string timing = "continuous";
    double smoothing_s = 0;
    std::vector<double> range;
    double threshold = 0.5;
    double reward_share = 0;
    double shaping_step = 0.1;
    std::string display;
    bool accept_unfit = false;
  } feedback;
  struct {
    std::string gauge;
    std::vector<std::string> trigger_keys;
    std::map<std::string, std::string> text;  // By event.
    std::map<std::string, Path> pictures;
  } screen;
  struct {
    std::string arm;
    Path allocation;
    std::vector<Path> donor;
    std::string control_target;
    std::vector<Path> control_regions;
  } trial;
  struct {
    double gap_wait_tr = 0.5;
    bool check_pace = true;
  } serve;
  struct {
    std::vector<std::string> allow;
    Path key;
  } network;
  struct {
    std::vector<Path> libraries;
  } plugins;
};

// The lag to work with, which is the usual one while training has yet to estimate it.
inline double lag_s(const Settings& settings) {
  return settings.labels.lag_s.value_or(kUsualLagSeconds);
}

inline bool is_by_trial(const Settings& settings) { return settings.features.samples == "trials"; }

inline bool is_regression(const Settings& settings) { return !settings.labels.target.empty(); }

// Song et al.'s six schemes.
inline bool selects_by_glm(const Settings& settings) {
  return settings.select.scheme != "top" && settings.select.scheme != "none";
}

// Keys and their values, as TOML text.
using Assignments = std::map<std::string, std::string>;

// Both check every key and value.
Assignments read_config(const Path& path);
Assignments::value_type parse_assignment(const std::string& key_equals_value);

// From "key=a,b,c".
Sweep::Factor parse_factor(const std::string& key_equals_values);

Settings with(Settings settings, const Assignments& assignments);

Assignments all_settings(Settings settings);

// Those that differ between the two, as `after` has them.
Assignments changes(const Settings& before, const Settings& after);

// Those of the offline section that are in use. With any, no model can be served.
Assignments offline_settings(const Settings& settings);
void refuse_offline(const Settings& settings);

// The settings that a model keeps.
Assignments model_settings(Settings settings);

// What to decode with: a model's settings and the user's, which may not contradict its training.
Settings over_model(const Settings& trained, Assignments user);

// Every key with its meaning and value, as a TOML file.
std::string describe_settings(Settings settings);

}  // namespace boldloop
