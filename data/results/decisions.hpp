// What `retrain` and `select` give. A field is the JSON key of the same name, and docs/repair.md
// describes them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/path.hpp"
#include "data/results/field.hpp"
#include "data/results/figures.hpp"
#include "data/results/weaknesses.hpp"

namespace faultline {

struct FreshSearchResult {
  std::string method;
  std::int64_t queries = 0;
  std::int64_t findings = 0;
  std::int64_t kinds = 0;
  Path report;
};

/// One version of a retrained model, beside the original.
struct VersionFigures {
  Share clean;
  int new_mistakes = 0;
  int mended_mistakes = 0;
  double p_value = 1;
  bool is_worse = false;
  Share held_out;
  Share fgsm;
  Share pgd;
  std::optional<FreshSearchResult> search;
};

struct FindingCounts {
  std::int64_t given = 0, wrong = 0, held_out = 0, training = 0, validation = 0;
  std::int64_t drawn = 0;  ///< Fresh images under the weaknesses' edits.
  std::int64_t added = 0;  ///< Images of the added sets.
};

struct RepairRound {
  std::int64_t findings = 0, steps = 0, kept_steps = 0;
};

struct SelectionInfo {
  std::string select;
  std::optional<std::string> measure;
};

/// The paired test of one model against a simpler one.
struct PairedOutcome {
  double p_value = 1;
  std::string outcome;  ///< "gain", "loss" or "no gain".
};

/// A run's weakness, on the images that confirmed it.
struct RepairedWeakness {
  std::string group;
  RemeasuredWeakness before, after;
  std::optional<RemeasuredWeakness> control;
  std::optional<double> gap_closed;  ///< As a share of the gap before.
  std::optional<PairedOutcome> against_control;
};

/// Accuracy on the measuring images through the camera.
struct RepairedField {
  CameraInfo camera;
  Share before, after;
  std::optional<Share> control;
  std::optional<PairedOutcome> against_control;
};

struct RetrainResult {
  int format_version = 1;
  std::string verdict;
  std::string model;
  FindingCounts findings;
  double learning_rate = 0;
  std::string recipe;
  double epsilon = 0;
  SelectionInfo selection;
  std::vector<RepairRound> rounds;
  std::int64_t steps = 0;
  double onnx_difference = 0;
  std::optional<VersionFigures> before, after, control;
  std::optional<PairedOutcome> against_control;
  std::vector<RepairedWeakness> weaknesses;
  std::optional<RepairedField> field;
  std::optional<std::vector<Weakness>> new_weaknesses;  ///< Absent when none were sought.
  std::optional<std::string> outcome;  ///< "harm", "gain", "no gain" or "undecided".
  /// Whether the original was trained on the measuring images: "known", "possible", or absent.
  std::optional<std::string> training_overlap;
  std::string labels = "model-labelled";
  std::optional<Path> output, card, report;
  bool interrupted = false;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

struct RankedShare : Share {
  int rank = 0;
};

struct RankedSet {
  std::string name;
  std::int64_t images = 0;
  int pictures = 0;
  std::vector<RankedShare> models;
  std::optional<std::string> left_out_because;  ///< Why it does not count in the score.
};

struct WeakClass {
  std::string label;
  int count = 0;
  double share = 0;
};

struct WeakKind {
  std::string label;
  std::string answer;
  int count = 0;
};

struct WeakEdit {
  std::string edit;
  double gap = 0;  ///< To the best candidate under it.
};

/// A model's commonest mistakes that another model avoids.
struct AvoidableMistakes {
  std::vector<WeakClass> classes;
  std::vector<WeakKind> kinds;
  std::vector<WeakEdit> edits;
};

struct RankedModel {
  std::string name;
  double accuracy = 0;
  AvoidableMistakes weaknesses;
  double score = 0;  ///< Its mean accuracy over the sets that count.
  double latency_ms = 0;
  std::optional<std::int64_t> bytes;
  bool is_unbeaten = false;
  bool is_too_slow = false;
  std::optional<Share> mistakes_seen;  ///< As in a run. Absent where no referee chose any images.
};

struct SelectorTrial {
  std::string features;
  std::string learns;
  std::optional<Share> findings;
  std::optional<Share> real;
};

struct SelectorInfo {
  std::string features;
  std::string learns;
  std::int64_t training_findings = 0;
  std::vector<SelectorTrial> validation;
  std::optional<std::string> backbone;
};

/// The selector against the best single model, and the rules that need no training.
struct SelectorScores : PairedOutcome {
  std::int64_t images = 0;
  Share selector, best_single, average, most_confident, perfect;
  int best_single_model = 0;
  std::optional<Share> right_choices;
};

struct SelectResult {
  int format_version = 1;
  std::string verdict;
  std::vector<RankedModel> models;
  std::vector<int> ranking;  ///< The models' positions as given, the most recommended first.
  std::vector<RankedSet> sets;
  std::vector<RankedSet> edits;
  std::optional<int> recommended;  ///< Absent when the data cannot tell, or all are too slow.
  std::vector<int> tied;           ///< Those that the first is not clearly better than.
  std::optional<std::array<double, 2>> lead;    ///< The interval of its score less the second's.
  std::optional<std::string> training_overlap;  ///< As in a repair, of any candidate.
  std::optional<FieldResult> field;
  std::optional<SelectorInfo> selector;
  std::optional<SelectorScores> findings, real;
  std::optional<double> selector_accuracy, best_single_accuracy;
  std::optional<Path> output, report;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

}  // namespace faultline
