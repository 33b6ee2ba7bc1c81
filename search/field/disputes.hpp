#pragma once

#include "core/pieces.hpp"
#include "data/results/field.hpp"
#include "data/results/findings.hpp"
#include "data/results/review.hpp"
#include "oracle/scores/decision.hpp"
#include "search/runner.hpp"

/// The field's pictures as they are: where the models disagree, and what a person's labels say.
namespace faultline::search {

/// The models' answers to a random sample of the field, with one of each group of near duplicates.
struct FieldAnswers {
  [[nodiscard]] bool is_disputed(std::size_t place) const;

  data::Rows rows;  ///< In random order.
  Replies replies;
};

/// Each model gets the pictures as their files have them. The `pace` may end that before `most`.
FieldAnswers answers_to_field(const std::vector<const oracle::Classifier*>& models,
                              const data::ImageSource& field, std::size_t most, const Pace& pace,
                              Monitor& monitor);

/// A random sample of the disputed pictures, in random order. Their labels mean nothing.
data::Findings disputed_pictures(const FieldAnswers& answers, const data::ImageSource& field,
                                 std::vector<std::string> class_names,
                                 std::vector<std::string> model_names);

/// `allowance` is that of real images.
Disagreement disagreement_of(const FieldAnswers& answers, const data::Findings& disputed,
                             const oracle::Allowance& allowance);

/// All but its text. With no labels, it says only how many to ask for.
FieldReview review_of(const Disagreement& disagreement, const data::Findings& disputed,
                      const data::Review& labels);

}  // namespace faultline::search
