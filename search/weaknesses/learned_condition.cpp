#include "search/weaknesses/learned_condition.hpp"

#include "gan/generator.hpp"

namespace faultline::search {

std::vector<data::Edits> LearnedCondition::draw(const data::ImageSet& sources,
                                                Random& random) const {
  Matrix drawn = gan::sample_latents(static_cast<Index>(sources.count()),
                                     editor.layout().latent_size(), random);
  for (Index row = 0; latents.rows() > 0 && row < drawn.rows(); ++row)
    drawn.row(row) = latents.row(static_cast<Index>(random.below(latents.rows())));
  return paired(sources, drawn, random);
}

std::vector<data::Edits> LearnedCondition::paired(const data::ImageSet& sources, const Matrix& own,
                                                  Random& random) const {
  std::vector<int> aims(sources.count());
  for (int& one : aims) one = aim.value_or(static_cast<int>(random.below(gan::kAims)));
  std::vector<data::Edits> edits;
  for (data::LearnedEdit& edit : editor.edits(sources, own, aims, fields, waves))
    edits.push_back({.learned = std::move(edit)});
  return edits;
}

}  // namespace faultline::search
