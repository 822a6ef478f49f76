#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace boldloop {

inline constexpr double kMinTrSeconds = 0.05;
inline constexpr double kMaxTrSeconds = 30;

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
    double lag_s = 4;
    std::vector<std::string> rest{"rest"};
  } labels;
  struct {
    bool motion = true;
    double fwhm_mm = 5;
    std::vector<std::string> site_stages;
  } preprocess;
  struct {
    double rest_s = 20;
    double running_s = 60;
  } baseline;
  struct {
    std::string scheme = "top";
    int count = 1000;
  } select;
  struct {
    double pca_variance = 0;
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

// Keys and their values, as TOML text.
using Assignments = std::map<std::string, std::string>;

// Both check every key and value.
Assignments read_config(const Path& path);
Assignments::value_type parse_assignment(const std::string& key_equals_value);

Settings with(Settings settings, const Assignments& assignments);

// The settings that a model keeps.
Assignments model_settings(Settings settings);

// What to decode with: a model's settings and the user's, which may not contradict its training.
Settings over_model(const Settings& trained, const Assignments& user);

// Every key with its meaning and value, as a TOML file.
std::string describe_settings(Settings settings);

}  // namespace boldloop
