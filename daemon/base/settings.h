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

// Every setting with its default. settings.cpp gives each one's key, range and meaning.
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
    std::string time_unit = "s";
    double duration_s = 0;
    double start_s = 0;
  } events;
  struct {
    std::optional<double> lag_s = kUsualLagSeconds;  // Absent until training has estimated it.
    std::vector<std::string> rest{"rest"};
  } labels;
  struct {
    bool slice_timing = false;
    bool motion = true;
    double fwhm_mm = 5;
    bool despike = true;
    std::vector<std::string> site_stages;
  } preprocess;
  struct {
    double displacement_mm = 0.5;
    double dvars_ratio = 3;
  } artifact;
  struct {
    double rest_s = 25;
    double running_s = 180;
  } baseline;
  struct {
    bool drift = false;
    bool motion = true;
    bool global = true;
  } nuisance;
  struct {
    std::string scheme = "top";
    int count = 1000;
    int few_count = 100;
  } select;
  struct {
    double pca_variance = 0;
    bool whiten = true;
  } features;
  struct {
    std::string kernel = "linear";
    std::vector<double> c;
    std::vector<double> gamma;
  } svm;
  struct {
    double gap_wait_tr = 0.5;
  } serve;
  struct {
    std::vector<std::string> libraries;
  } plugins;
};

// The lag to work with, which is the usual one while training has yet to estimate it.
inline double lag_s(const Settings& settings) {
  return settings.labels.lag_s.value_or(kUsualLagSeconds);
}

// Keys and their values, as TOML text.
using Assignments = std::map<std::string, std::string>;

// Both check every key and value.
Assignments read_config(const Path& path);
Assignments::value_type parse_assignment(const std::string& key_equals_value);

Settings with(Settings settings, const Assignments& assignments);

// The settings that a model keeps.
Assignments model_settings(Settings settings);

// What to decode with: a model's settings and the user's, which may not contradict its training.
Settings over_model(const Settings& trained, Assignments user);

// Every key with its meaning and value, as a TOML file.
std::string describe_settings(Settings settings);

}  // namespace boldloop
