#pragma once

#include <cstddef>

#include "search/evolution.hpp"

namespace faultline::search {

/// The constants of the methods `nsga2` and `anchored`. docs/benchmarks.md measures their parts.
struct Nsga2Settings {
  // Populations
  std::size_t population_size = 32;     ///< Small, so that each class gets many generations.
  std::size_t smallest_population = 8;  ///< For photographs, where a query is expensive.
  std::size_t fewest_populations = 8;   ///< So that a few classes still keep all cores busy.
  /// Rounds grow from the one to the other, so that the first findings need not wait for every
  /// population.
  std::size_t populations_of_first_round = 2;
  std::size_t most_populations_per_round = 32;
  int generations =
      20;  ///< Then one starts afresh. `retrain` holds findings out by these lineages.
  /// Wide steps, since near children would be near duplicates.
  Breeding breeding{
      .crossover = 0.95, .crossover_index = 10, .mutation = 0.16, .mutation_index = 1};
  std::size_t images_per_query = 4;    ///< Drawing an image costs less than a query.
  std::size_t children_per_image = 3;  ///< And screening its genes less still.
  std::size_t measured_at_once = 24;   ///< Distances in pixels are quicker in batches.

  // Costs, in the models' log-odds
  float enough_margin = 2;  ///< A search should prefer new failures to more confident ones.
  float most_fault = 20;    ///< Greater margins would dominate the regression.
  float likely_duplicate =
      0.95F;                     ///< In duplicate radii. An embedding's distance is a lower bound.
  float cost_of_duplicate = 30;  ///< For each radius that an image is nearer than that.
  float cost_of_refusal = 12;    ///< More than any failure gains.
  float free_penalty = 2;        ///< The referee accepts most images within it.
  float hopeless_cost = 20;      ///< The screen need not learn how bad a hopeless child is.
  float recent_queries = 200;  ///< The share of failures follows a lineage, but not one generation.

  // The prefilter. An image has no penalty when it is as clear and typical as many real ones.
  double clearer_than = 0.3;               ///< A share of real images, by the proxy's margin.
  double nearer_than = 0.13;               ///< Likewise, by the distance to other real ones.
  float share_of_pixel_threshold = 0.95F;  ///< So that children stay a little inside the referee's.
  float penalty_of_distance = 20;          ///< Of an image that is twice as far as it may be.
  float most_penalty = 50;                 ///< So that one measure cannot hide the others.
  float free_shift = 0.055F;               ///< Of the side. Real images are off centre by so much.
  float penalty_per_shift = 93;            ///< The widest shift then costs about 5.
  std::size_t fewest_images = 20;          ///< Of a class, to tell what is typical.
  std::size_t most_images = 600;           ///< More would only slow each prediction down.
};

inline constexpr Nsga2Settings kNsga2;

}  // namespace faultline::search
