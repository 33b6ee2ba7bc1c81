#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/images.hpp"
#include "data/transforms.hpp"
#include "gan/generator.hpp"
#include "search/evaluator.hpp"

namespace faultline::search {

/// Points of a search space, a row each.
struct Genomes {
  Matrix genes;
  std::vector<int> labels;  ///< The class that each image is meant to show.
  std::vector<std::size_t>
      sources;  ///< The row of the real image that each edits, in a space of edits.
};

/// Of each gene.
struct Bounds {
  std::vector<double> lower;
  std::vector<double> upper;
};

/// A family of images, each given by a genome. Any number of threads may use one.
class SearchSpace {
 public:
  virtual ~SearchSpace() = default;
  [[nodiscard]] virtual std::vector<int> classes() const = 0;
  [[nodiscard]] virtual Bounds bounds() const = 0;
  /// A random genome for each of the `labels`.
  [[nodiscard]] virtual Genomes sample(std::vector<int> labels, Random& random) const = 0;
  /// The images, with origins from which they can be made again.
  [[nodiscard]] virtual Candidates render(const Genomes& genomes) const = 0;
};

/// A generator's latent vector, followed by a pose unless the `poses` allow none. Keeps a reference
/// to the generator.
std::unique_ptr<SearchSpace> latent_space(const gan::Generator& generator,
                                          data::PoseRange poses = {});

/// One of these `rows` of the `real` images, in a pose and, if it `warps`, a smooth warp. Keeps a
/// reference to the images.
std::unique_ptr<SearchSpace> edit_space(const data::ImageSet& real,
                                        std::span<const std::size_t> rows, data::PoseRange poses,
                                        bool warps);

}  // namespace faultline::search
