#pragma once

#include <optional>
#include <vector>

#include "data/edits.hpp"
#include "gan/editor.hpp"

namespace faultline::search {

/// A family of learned edits: what an editor makes of some latent vectors, in some of its fields.
struct LearnedCondition {
  /// An edit for each source, from a random one of the latent vectors.
  [[nodiscard]] std::vector<data::Edits> draw(const data::ImageSet& sources, Random& random) const;
  /// Likewise, but each source has the latent vector of its own row.
  [[nodiscard]] std::vector<data::Edits> paired(const data::ImageSet& sources, const Matrix& own,
                                                Random& random) const;

  gan::Editor editor;
  std::optional<int> aim;  ///< Without it, either.
  data::Fields fields;
  Matrix latents;  ///< Without rows, those of the prior.
  Index waves = data::kFieldArea;
};

}  // namespace faultline::search
