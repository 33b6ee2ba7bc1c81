#include "search/weaknesses/learned_condition.hpp"

#include <numeric>

#include "gan/generator.hpp"

namespace faultline::search {

LearnedCondition LearnedCondition::of_all_fields(const gan::Editor& editor) {
  data::Fields all(editor.layout().field_count());
  std::iota(all.begin(), all.end(), 0);
  return {editor, {}, all};
}

Matrix LearnedCondition::draw_latents(Index count, Random& random) const {
  Matrix drawn = gan::sample_latents(count, editor.layout().latent_size(), random);
  for (Index row = 0; latents.rows() > 0 && row < count; ++row)
    drawn.row(row) = latents.row(static_cast<Index>(random.below(latents.rows())));
  return drawn;
}

std::vector<data::Edits> LearnedCondition::edits_of(const data::ImageSet& sources,
                                                    const Matrix& own) const {
  std::vector<int> aims(sources.count());
  for (int turn = 0; int& one : aims) one = aim.value_or(turn++ % gan::kAims);
  std::vector<data::Edits> edits;
  for (data::LearnedEdit& edit : editor.edits(sources, own, aims, fields, waves))
    edits.push_back({.learned = std::move(edit)});
  return edits;
}

}  // namespace faultline::search
