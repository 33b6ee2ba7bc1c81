#include "search/evolution.hpp"

#include <pagmo/algorithms/nsga2.hpp>
#include <pagmo/batch_evaluators/member_bfe.hpp>
#include <pagmo/bfe.hpp>
#include <pagmo/population.hpp>
#include <pagmo/problem.hpp>

#include <map>

namespace faultline::search {
namespace {

using pagmo::vector_double;

/// What one generation needs while pagmo, which copies its problem, is running.
struct Generation {
  const Breeding& breeding;
  const std::function<Matrix(const Matrix&)>& evaluate;
  Index objectives = 0;
  Index individuals = 0;
  std::map<vector_double, Index> row_of_genes;

  /// pagmo's crowding distance divides by each objective's range, so no two values may be equal.
  /// Ties go by the other objectives first; by age alone, the oldest would never be dominated.
  void append_fitness(const Matrix& fitness, Index row, vector_double& out) {
    const double tie_break =
        1e-4 * (row < 0 ? 0 : fitness.row(row).sum()) + 1e-11 * static_cast<double>(++individuals);
    for (Index k = 0; k < objectives; ++k)
      out.push_back((row < 0 ? kUnfit : fitness(row, k)) + tie_break);
  }

  vector_double score_children(const vector_double& genes) {
    const auto size = std::ssize(breeding.lower);
    const Index parents = individuals;
    Matrix children(std::ssize(genes) / size, size);
    std::vector<Index> rows;
    Index fresh = 0;
    for (auto first = genes.begin(); first != genes.end(); first += size) {
      const bool is_new =
          row_of_genes.emplace(vector_double(first, first + size), parents + fresh).second;
      if (is_new) std::copy_n(first, size, &children(fresh, 0));
      rows.push_back(is_new ? fresh++ : -1);
    }
    const Matrix fitness = evaluate(children.topRows(fresh));
    vector_double out;
    for (const Index row : rows) append_fitness(fitness, row, out);
    return out;
  }
};

/// The methods that pagmo looks for.
struct Problem {
  Generation* generation = nullptr;

  [[nodiscard]] vector_double fitness(const vector_double& genes) const {
    return batch_fitness(genes);
  }
  [[nodiscard]] vector_double batch_fitness(const vector_double& genes) const {
    return generation->score_children(genes);
  }
  [[nodiscard]] std::pair<vector_double, vector_double> get_bounds() const {
    return {generation->breeding.lower, generation->breeding.upper};
  }
  [[nodiscard]] std::size_t get_nobj() const { return generation->objectives; }
  [[nodiscard]] std::size_t get_nix() const { return generation->breeding.whole_genes; }
  [[nodiscard]] static pagmo::thread_safety get_thread_safety() {
    return pagmo::thread_safety::none;
  }
};

}  // namespace

int valid_population(int size) { return std::max(8, (size + 2) / 4 * 4); }

std::vector<Index> evolve(const Matrix& parents, const Matrix& fitness, const Breeding& breeding,
                          std::uint64_t seed,
                          const std::function<Matrix(const Matrix&)>& evaluate) {
  Generation generation{.breeding = breeding, .evaluate = evaluate, .objectives = fitness.cols()};
  pagmo::population population(Problem{&generation}, 0, static_cast<unsigned>(seed));
  for (Index row = 0; row < parents.rows(); ++row) {
    vector_double genes(parents.row(row).begin(), parents.row(row).end());
    vector_double scores;
    generation.append_fitness(fitness, row, scores);
    generation.row_of_genes.emplace(genes, row);
    population.push_back(std::move(genes), std::move(scores));
  }
  pagmo::nsga2 algorithm(1, breeding.crossover, breeding.crossover_index, breeding.mutation,
                         breeding.mutation_index, static_cast<unsigned>(seed >> 32));
  algorithm.set_bfe(pagmo::bfe(pagmo::member_bfe{}));
  population = algorithm.evolve(std::move(population));
  std::vector<Index> survivors;
  for (const vector_double& genes : population.get_x())
    survivors.push_back(generation.row_of_genes.at(genes));
  return survivors;
}

}  // namespace faultline::search
