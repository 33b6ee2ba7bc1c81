#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "data/matrix.hpp"

namespace faultline::search {

/// The genes' bounds, and NSGA-II's operators: simulated binary crossover and polynomial mutation.
/// A larger spread index keeps children nearer their parents.
struct Breeding {
  std::vector<double> lower;
  std::vector<double> upper;
  int whole_genes = 0;  ///< So many genes at the end are whole numbers.
  double crossover = 0.9;
  double crossover_index = 15;
  double mutation = 0.01;  ///< Per gene.
  double mutation_index = 20;
};

/// The fitness of a child that was not tested. It loses to every other.
inline constexpr float kUnfit = 1e4F;

/// The nearest size that NSGA-II takes: a multiple of 4, and at least 8.
int valid_population(int size);

/// One generation of pagmo's NSGA-II, which minimises each column of the fitness.
///
/// The parents' fitness is passed in afresh, so objectives that change with the findings never go
/// stale. `evaluate` is called once, with all the children that repeat no one. Returns the
/// survivors, as rows of the parents followed by those children.
std::vector<Index> evolve(const Matrix& parents, const Matrix& fitness, const Breeding& breeding,
                          std::uint64_t seed, const std::function<Matrix(const Matrix&)>& evaluate);

}  // namespace faultline::search
