#include "oracle/models/classifier.hpp"

#include "oracle/models/output_mapping.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

std::vector<Answer> answers_in(const Matrix& log_probabilities, std::span<const int> labels) {
  std::vector<Answer> all;
  for (Index row = 0; row < log_probabilities.rows(); ++row) {
    const int answer = answer_of(log_probabilities, row);
    all.push_back({answer, answer == kNoAnswer ? kNoOutputLogit
                                               : margin(log_probabilities, row, labels[row])});
  }
  return all;
}

std::vector<Answer> Classifier::answers(data::ImageView images, std::span<const int> labels) const {
  return answers_in(log_probabilities(images), labels);
}

}  // namespace faultline::oracle
