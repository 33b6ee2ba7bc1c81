#include "oracle/repair/measures.hpp"

#include "core/parallel.hpp"
#include "data/transforms.hpp"
#include "oracle/gradients/attacks.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

constexpr std::size_t kSections = 4;

/// A thin section's shortfall goes to the others in turn.
std::vector<std::size_t> from_sections(const Vector& values, std::size_t count, Random& random) {
  const float least = values.minCoeff();
  const float width = (values.maxCoeff() - least) / kSections;
  std::array<std::vector<std::size_t>, kSections> sections;
  for (const std::size_t row : random.choose(values.size(), values.size())) {
    const float place = width > 0 ? (values[static_cast<Index>(row)] - least) / width : 0;
    sections.at(std::min(kSections - 1, static_cast<std::size_t>(place))).push_back(row);
  }
  std::vector<std::size_t> rows;
  for (std::size_t turn = 0; rows.size() < count; ++turn) {
    const std::vector<std::size_t>& section = sections.at(turn % kSections);
    if (turn / kSections < section.size()) rows.push_back(section[turn / kSections]);
  }
  return rows;
}

}  // namespace

Matrix measures_of(const Gradients& model, const data::ImageSet& set, data::ImageView seeds,
                   float epsilon) {
  Matrix measures(set.count(), kMeasureNames.size());
  parallel_chunks(set.count(), 64, [&](std::size_t first, std::size_t size) {
    const Matrix pixels = data::to_planar(set.images.view().slice(first, size));
    const Matrix changes = pixels - data::to_planar(seeds.slice(first, size));
    const auto labels = std::span(set.labels).subspan(first, size);
    const Matrix answers = log_softmax(model.logits(pixels));
    const Matrix slopes = loss_slopes(model, pixels, labels);
    for (Index i = 0; i < pixels.rows(); ++i) {
      const bool near_seed = changes.row(i).cwiseAbs().maxCoeff() <= epsilon + 0.5F / 255;
      measures.row(static_cast<Index>(first) + i)
          << epsilon * slopes.row(i).lpNorm<1>() -
                 (near_seed ? changes.row(i).dot(slopes.row(i)) : 0),
          epsilon * slopes.row(i).stableNorm(), -answers(i, labels[i]),
          1 - (2 * answers.row(i).array()).exp().sum();
    }
  });
  return measures;
}

std::vector<std::size_t> selected_rows(const Vector& values, Selection selection, std::size_t count,
                                       Random random) {
  count = std::min<std::size_t>(count, values.size());
  if (count == 0) return {};
  std::vector<std::size_t> rows;
  switch (selection) {
    case Selection::random: rows = random.choose(count, values.size()); break;
    case Selection::km_st: rows = from_sections(values, count, random); break;
    case Selection::deepgini: rows = least_rows(-values, count); break;
    case Selection::be_st:
      rows = least_rows(values, values.size());
      rows.erase(rows.begin() + static_cast<Index>(count / 2),
                 rows.end() - static_cast<Index>(count - count / 2));
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace faultline::oracle
