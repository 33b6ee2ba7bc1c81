#pragma once

#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "search/spaces/space.hpp"

/// The steps of NSGA-II (Deb et al., 2002), on pagmo's operators. Every objective is minimised.
namespace faultline::search {

/// Simulated binary crossover and polynomial mutation. A larger index keeps children nearer to
/// their parents.
struct Breeding {
  double crossover = 0.9;
  double crossover_index = 15;
  double mutation = 0.01;  ///< Per gene.
  double mutation_index = 20;
  int whole_genes = 0;  ///< So many genes at the end are whole numbers.
  /// Both children of a crossover are used, which is quicker, but draws on half as many parents.
  bool uses_twins = true;
};

/// The rows of up to `count` survivors, the best first: by their front, and then by crowding
/// distance.
std::vector<std::size_t> best_rows(const Matrix& objectives, std::size_t count);

/// Children of the winners of binary tournaments among `parents`, whose best come first.
Matrix breed(const Matrix& parents, const Bounds& bounds, const Breeding& breeding,
             std::size_t count, Random& random);

}  // namespace faultline::search
