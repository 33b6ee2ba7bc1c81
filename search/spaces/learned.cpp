#include "search/candidates.hpp"
#include "search/spaces/space.hpp"
#include "search/weaknesses/learned_condition.hpp"

namespace faultline::search {
namespace {

class LearnedSpace final : public SearchSpace {
 public:
  LearnedSpace(LearnedCondition family, const data::ImageSource& real, const data::Rows& rows)
      : family_(std::move(family)), real_(real), sources_(real, rows) {}

  [[nodiscard]] std::vector<int> classes() const override { return sources_.classes(); }

  [[nodiscard]] Bounds bounds() const override {
    const Index genes = family_.editor.layout().latent_size();
    return {std::vector<double>(genes, -kLatentBound), std::vector<double>(genes, kLatentBound)};
  }

  [[nodiscard]] Genomes sample(std::vector<int> labels, Random& random) const override {
    data::Rows sources = sources_.draw(labels, random);
    Matrix genes = family_.draw_latents(std::ssize(labels), random);
    return {genes.cwiseMax(-kLatentBound).cwiseMin(kLatentBound), std::move(labels),
            std::move(sources)};
  }

  [[nodiscard]] Candidates render(const Genomes& genomes) const override {
    return edited_candidates(real_, genomes.sources,
                             family_.edits_of(real_.select(genomes.sources), genomes.genes));
  }

 private:
  LearnedCondition family_;
  data::ImageSource real_;
  SourceRows sources_;
};

}  // namespace

std::unique_ptr<SearchSpace> learned_space(const MethodSetup& setup) {
  if (!setup.editor) return nullptr;
  return std::make_unique<LearnedSpace>(LearnedCondition::of_all_fields(*setup.editor), setup.real,
                                        setup.rows);
}

std::unique_ptr<SearchSpace> learned_family(const MethodSetup& setup, const Rule& rule) {
  data::Rows rows = setup.rows;
  std::erase_if(rows, [&](std::size_t row) { return !rule.takes(setup.real.listing(), row); });
  if (rows.empty()) return nullptr;
  return std::make_unique<LearnedSpace>(*rule.learned, setup.real, rows);
}

}  // namespace faultline::search
