#pragma once

#include "apps/cli/json.hpp"
#include "data/random.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/flips.hpp"

namespace faultline::apps {

/// Measures versions of a model, beside the original, on images that none was retrained on.
class Examiner {
 public:
  Examiner(const oracle::Model& original, data::ImageSet real, data::ImageSet held_out,
           float epsilon, const data::Random& random);

  /// `clean`, `new_mistakes`, `mended_mistakes`, `p_value`, `held_out`, `fgsm` and `pgd`. The
  /// attacks are made on this model.
  [[nodiscard]] Json examine(const oracle::Model& model) const;
  /// How two versions differ on the real images.
  [[nodiscard]] oracle::Flips compare(const oracle::Model& first,
                                      const oracle::Model& second) const;
  /// The greatest difference between the probabilities of a graph and of its saved file.
  [[nodiscard]] float difference(const oracle::Graph& graph, const oracle::Model& saved) const;

 private:
  data::ImageSet real_;
  data::ImageSet held_out_;
  data::DuplicateGroups groups_;
  Matrix original_answers_;
  float epsilon_;
  data::Random random_;
};

}  // namespace faultline::apps
