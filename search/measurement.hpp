#pragma once

#include <optional>
#include <vector>

#include "data/results/figures.hpp"
#include "oracle/scores/flips.hpp"
#include "search/runner.hpp"

/// The models on the real images as they are. Every command's accuracy comes from here.
namespace faultline::search {

struct Answers {
  [[nodiscard]] std::vector<oracle::AnswerPair> pairs(std::size_t first, std::size_t second) const {
    return oracle::answer_pairs(of_model[first], of_model[second], labels, groups);
  }
  /// The rows of up to `most` images that the model gets wrong. Those that several models get wrong
  /// are chosen alike for each.
  [[nodiscard]] data::Rows mistakes_of(std::size_t model, std::size_t most) const;

  ModelAnswers of_model;
  std::vector<int> labels;
  data::DuplicateGroups groups;
  data::Rows rows;  ///< Of the real images, for each answer. They are sorted.
};

/// Where all the runner's images take longer than `seconds`, a random part of them is used.
Answers measure(Runner& runner, std::optional<double> seconds, Monitor& monitor);

/// Adds the accuracies and the flips to the `description` of those models and images.
Measurement measurement_of(Measurement description, const Answers& answers);

}  // namespace faultline::search
