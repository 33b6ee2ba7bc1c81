#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "search/methods.hpp"

namespace faultline::search {

/// Points of a search space, a row each.
struct Genomes {
  Matrix genes;
  std::vector<int> labels;  ///< The class that each image is meant to show.
  std::vector<std::size_t>
      sources;  ///< The row of the real image that each edits, in a space of edits.
};

inline constexpr Index kPoseGenes = 4;  ///< Turn, size, and two shifts, each from -1 to 1.
inline constexpr float kLatentBound = 3;
/// A genome of named edits is the shares of so many ranges, and then which ranges those are.
inline constexpr int kEditSlots = 3;
inline constexpr float kLeastEditShare =
    0.12F;  ///< A person would not see less, so less is no edit.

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

/// A space that NSGA-II can search.
struct SpaceEntry {
  const char* name;
  /// Null where the setup lacks what it needs. Keeps references to what the setup refers to.
  std::unique_ptr<SearchSpace> (*make)(const MethodSetup&);
  bool is_latent;  ///< Its genes are a GAN's latent vector.
};

/// The method `nsga2` shares its queries among all of these that the setup has.
std::span<const SpaceEntry> spaces();

/// The first latent space that the setup has, without poses. The papers' methods search it.
std::unique_ptr<SearchSpace> plain_latent_space(MethodSetup setup);

/// A real image in a pose; and likewise with a smooth warp.
std::unique_ptr<SearchSpace> posed_space(const MethodSetup& setup);
std::unique_ptr<SearchSpace> warped_space(const MethodSetup& setup);
/// A real image with named edits. The method `edits` searches it.
std::unique_ptr<SearchSpace> named_space(const MethodSetup& setup);
/// A generator's latent vector, followed by a pose unless the setup allows none.
std::unique_ptr<SearchSpace> generated_space(const MethodSetup& setup);
/// A real image, and an editor's latent vector; and likewise within one rule's family of edits.
std::unique_ptr<SearchSpace> learned_space(const MethodSetup& setup);
std::unique_ptr<SearchSpace> learned_family(const MethodSetup& setup, const Rule& rule);

/// Some real images by class, for the spaces that change them.
class SourceRows {
 public:
  SourceRows(const data::ImageSource& real, const data::Rows& rows);

  [[nodiscard]] std::vector<int> classes() const;
  /// A random one for each of the `labels`.
  [[nodiscard]] data::Rows draw(std::span<const int> labels, Random& random) const;

 private:
  std::map<int, data::Rows> members_;
};

}  // namespace faultline::search
