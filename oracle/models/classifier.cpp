#include "oracle/models/classifier.hpp"

#include "oracle/models/output_mapping.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

std::vector<Answer> Classifier::answers(data::ImageView images, std::span<const int> labels) const {
  const Matrix scores = log_probabilities(images);
  std::vector<Answer> all;
  for (Index row = 0; row < scores.rows(); ++row) {
    const int answer = answer_of(scores, row);
    all.push_back(
        {answer, answer == kNoAnswer ? kNoOutputLogit : margin(scores, row, labels[row])});
  }
  return all;
}

}  // namespace faultline::oracle
