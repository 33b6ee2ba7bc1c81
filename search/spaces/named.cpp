#include <cmath>

#include "search/candidates.hpp"
#include "search/spaces/space.hpp"

namespace faultline::search {
namespace {

class NamedSpace final : public SearchSpace {
 public:
  explicit NamedSpace(const MethodSetup& setup)
      : real_(setup.real),
        sources_(real_, setup.rows),
        ranges_(setup.ranges),
        random_(setup.random) {}

  [[nodiscard]] std::vector<int> classes() const override { return sources_.classes(); }

  [[nodiscard]] Bounds bounds() const override {
    Bounds bounds{std::vector(2UL * kEditSlots, 0.0), std::vector(kEditSlots, 1.0)};
    bounds.upper.resize(bounds.lower.size(), static_cast<double>(ranges_.size() - 1));
    return bounds;
  }

  /// With one, two and three strong edits in turn.
  [[nodiscard]] Genomes sample(std::vector<int> labels, Random& random) const override {
    Matrix genes = Matrix::Zero(std::ssize(labels), Index{2} * kEditSlots);
    for (Index row = 0; row < genes.rows(); ++row) {
      for (Index slot = 0; slot < kEditSlots; ++slot) {
        if (slot <= row % kEditSlots) genes(row, slot) = random.uniform(0.4F, 1);
        genes(row, kEditSlots + slot) = static_cast<float>(random.below(ranges_.size()));
      }
    }
    data::Rows sources = sources_.draw(labels, random);
    return {std::move(genes), std::move(labels), std::move(sources)};
  }

  [[nodiscard]] Candidates render(const Genomes& genomes) const override {
    std::vector<data::Edits> edits;
    for (const auto genes : genomes.genes.rowwise()) {
      // One image keeps its noise and its hidden patch, so that a weaker edit is the same but
      // weaker.
      const std::uint64_t seed = random_.fork("edits", genomes.sources[edits.size()]).bits();
      data::Edits& own = edits.emplace_back(data::Edits{.seed = static_cast<std::uint32_t>(seed)});
      for (int slot = 0; slot < kEditSlots; ++slot) {
        if (genes[slot] >= kLeastEditShare)
          ranges_.at(std::lround(genes[kEditSlots + slot])).set_share(genes[slot], own);
      }
    }
    return edited_candidates(real_, genomes.sources, edits);
  }

 private:
  data::ImageSource real_;
  SourceRows sources_;
  data::EditRanges ranges_;
  Random random_;
};

}  // namespace

std::unique_ptr<SearchSpace> named_space(const MethodSetup& setup) {
  return std::make_unique<NamedSpace>(setup);
}

}  // namespace faultline::search
