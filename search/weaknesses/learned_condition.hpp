#pragma once

#include <optional>
#include <vector>

#include "data/edits.hpp"
#include "gan/editor.hpp"

namespace faultline::search {

/// A family of learned edits: what an editor makes of some latent vectors, in some of its fields.
struct LearnedCondition {
  static LearnedCondition of_all_fields(const gan::Editor& editor);

  /// Random ones of its latent vectors, a row each.
  [[nodiscard]] Matrix draw_latents(Index count, Random& random) const;
  /// An edit for each source, from the latent vector of its row.
  [[nodiscard]] std::vector<data::Edits> edits_of(const data::ImageSet& sources,
                                                  const Matrix& own) const;
  [[nodiscard]] std::vector<data::Edits> draw(const data::ImageSet& sources, Random& random) const {
    return edits_of(sources, draw_latents(std::ssize(sources.labels), random));
  }

  gan::Editor editor;
  std::optional<int> aim;  ///< Without it, each in turn.
  data::Fields fields;
  Matrix latents;  ///< Without rows, those of the prior.
  Index waves = data::kFieldArea;
};

}  // namespace faultline::search
