#include "search/evolution.hpp"

#include <pagmo/utils/genetic_operators.hpp>
#include <pagmo/utils/multi_objective.hpp>

namespace faultline::search {

std::vector<std::size_t> best_rows(const Matrix& objectives, std::size_t count) {
  std::vector<pagmo::vector_double> points;
  for (const auto row : objectives.rowwise()) {
    // pagmo's crowding distance divides by each objective's range, so no two values may be equal.
    // Ties go by the other objectives first; by age alone, the oldest would never be dominated.
    const double tie_break = 1e-4 * row.sum() + 1e-11 * static_cast<double>(points.size());
    for (double& value : points.emplace_back(row.begin(), row.end())) value += tie_break;
  }
  std::vector<std::size_t> rows = pagmo::sort_population_mo(points);
  rows.resize(std::min(count, rows.size()));
  return rows;
}

Matrix breed(const Matrix& parents, const Bounds& bounds, const Breeding& breeding,
             std::size_t count, Random& random) {
  const std::pair limits(bounds.lower, bounds.upper);
  std::mt19937 engine(random.bits());
  const auto winner = [&] {
    const auto genes = parents.row(
        static_cast<Index>(std::min(random.below(parents.rows()), random.below(parents.rows()))));
    return pagmo::vector_double(genes.begin(), genes.end());
  };
  Matrix children(count, parents.cols());
  std::pair<pagmo::vector_double, pagmo::vector_double> twins;
  for (Index row = 0; row < children.rows(); ++row) {
    const bool is_first = !breeding.uses_twins || row % 2 == 0;
    if (is_first) {
      const pagmo::vector_double first = winner();
      twins = pagmo::sbx_crossover(first, winner(), limits, breeding.whole_genes,
                                   breeding.crossover, breeding.crossover_index, engine);
    }
    pagmo::vector_double& child = is_first ? twins.first : twins.second;
    pagmo::polynomial_mutation(child, limits, breeding.whole_genes, breeding.mutation,
                               breeding.mutation_index, engine);
    std::ranges::copy(child, children.row(row).begin());
  }
  return children;
}

}  // namespace faultline::search
