

// Aghababaeyan et al., "DiffGAN: A Test Generation Approach for Differential Testing of Deep
// Neural Networks", 2024. One population in [-1, 1]^d minimises
//   f1 = -(|p1 - p2| + [the labels differ])   and   f2 = the largest cosine to a representative.
//
// Departures: our generator is conditional, so the class is one more gene. The archive is
// clustered by leaders on pixel cosines, not by UMAP and HDBSCAN. Parents' f2 is recomputed each
// generation. The default population is 256; configs/diffgan.ini has the paper's 10,000. On
// photographs the GAN is an editor, and each child edits a random image of its class.
#include <set>

#include "core/matrix.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "data/images.hpp"
#include "data/transforms.hpp"
#include "gan/generator.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/evaluator.hpp"
#include "search/evolution.hpp"
#include "search/methods.hpp"
#include "search/spaces/space.hpp"
#include "search/strategy.hpp"

namespace faultline::search {
namespace {

constexpr int kDiffGanPopulation = 256;

constexpr std::size_t kRealRepresentatives = 100;
constexpr Index kMostRepresentatives = 400;
constexpr float kSameCluster = 0.85F;

Matrix unit_rows(data::ImageView images) {
  Matrix rows =
      data::to_planar(data::converted(images, data::fitted(images.shape, data::kLargestSmallSide)));
  for (auto row : rows.rowwise()) row /= std::max(row.norm(), 1e-6F);
  return rows;
}

class DiffGan final : public Strategy {
 public:
  explicit DiffGan(const MethodSetup& setup)
      : space_(plain_latent_space(setup)),
        classes_(space_->classes()),
        latent_size_(std::ssize(space_->bounds().lower)),
        random_(setup.random),
        source_random_(setup.random.fork("sources")),
        size_(setup.population.value_or(kDiffGanPopulation)),
        bounds_{std::vector(latent_size_, -1.0), std::vector(latent_size_, 1.0)} {
    bounds_.lower.push_back(0);
    bounds_.upper.push_back(static_cast<double>(classes_.size() - 1));
    data::Rows rows = random_.choose(kRealRepresentatives, setup.rows.size());
    for (std::size_t& row : rows) row = setup.rows[row];
    representatives_ = unit_rows(setup.real.read(rows));
    strengths_.resize(rows.size());
  }

  Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> /*found*/) override {
    children_.genes = new_children();
    children_.genes.conservativeResize(std::min<std::size_t>(most, children_.genes.rows()),
                                       Eigen::NoChange);
    std::vector<int> labels;
    for (const float gene : children_.genes.col(latent_size_))
      labels.push_back(classes_[static_cast<std::size_t>(gene)]);
    Genomes genomes = space_->sample(std::move(labels), source_random_);
    genomes.genes = children_.genes.leftCols(latent_size_);
    Candidates candidates = space_->render(genomes);
    children_.pixels = unit_rows(candidates.images);
    return candidates;
  }

  void tell(const Replies& feedback) override {
    const Matrix& first = feedback.log_probabilities.front();
    const Matrix& second = feedback.log_probabilities.back();
    children_.divergence = (first.array().exp() - second.array().exp()).matrix().rowwise().norm();
    for (Index row = 0; row < first.rows(); ++row)
      children_.divergence(row, 0) +=
          feedback.answers.front()[row].label != feedback.answers.back()[row].label ? 1 : 0;

    const std::array parts{&Individuals::genes, &Individuals::pixels, &Individuals::divergence};
    for (const auto part : parts) append_rows(population_.*part, children_.*part);
    const std::vector<std::size_t> survivors = best_rows(objectives(), size_);
    for (const auto part : parts)
      population_.*part = (population_.*part)(survivors, Eigen::all).eval();
    update_representatives(children_);
  }

 private:
  struct Individuals {
    Matrix genes;
    Matrix pixels;      ///< Unit rows.
    Matrix divergence;  ///< One column: -f1.
  };

  /// Those that repeat no one. A population that breeds nothing new gets random genes, as at first.
  Matrix new_children() {
    const Matrix& parents = population_.genes;
    if (parents.rows() == 0) return uniform_genes();
    const Matrix bred = breed(
        parents, bounds_, {.mutation = 0.1 / static_cast<double>(latent_size_), .whole_genes = 1},
        size_, random_);
    std::set<std::vector<float>> known;
    for (const auto genes : parents.rowwise()) known.emplace(genes.begin(), genes.end());
    std::vector<Index> rows;
    for (Index row = 0; row < bred.rows(); ++row) {
      if (known.emplace(bred.row(row).begin(), bred.row(row).end()).second) rows.push_back(row);
    }
    return rows.empty() ? uniform_genes() : bred(rows, Eigen::all);
  }

  Matrix uniform_genes() {
    Matrix genes(size_, bounds_.lower.size());
    for (auto row : genes.rowwise()) {
      for (float& gene : row) gene = random_.uniform(-1, 1);
      row[genes.cols() - 1] = static_cast<float>(random_.below(classes_.size()));
    }
    return genes;
  }

  [[nodiscard]] Matrix objectives() const {
    Matrix scores(population_.genes.rows(), 2);
    scores.col(0) = -population_.divergence;
    parallel_chunks(scores.rows(), 128, [&](Index first, Index size) {
      scores.col(1).segment(first, size) =
          (population_.pixels.middleRows(first, size) * representatives_.transpose())
              .rowwise()
              .maxCoeff();
    });
    return scores;
  }

  /// Each disagreement joins the nearest cluster, which keeps its strongest member, or starts one.
  void update_representatives(const Individuals& children) {
    for (Index row = 0; row < children.genes.rows(); ++row) {
      const float strength = children.divergence(row, 0);
      if (strength <= 1) continue;
      Index nearest = 0;
      const float cosine =
          (representatives_ * children.pixels.row(row).transpose()).maxCoeff(&nearest);
      if (cosine < kSameCluster && representatives_.rows() < kMostRepresentatives) {
        append_rows(representatives_, children.pixels.row(row));
        strengths_.push_back(strength);
      } else if (strength > strengths_[nearest]) {
        representatives_.row(nearest) = children.pixels.row(row);
        strengths_[nearest] = strength;
      }
    }
  }

  std::unique_ptr<SearchSpace> space_;
  std::vector<int> classes_;
  Index latent_size_;
  Random random_;
  Random source_random_;
  std::size_t size_;
  Bounds bounds_;
  Individuals population_;
  Individuals children_;  ///< Those of the last `ask`.

  Matrix representatives_;
  std::vector<float> strengths_;
};

}  // namespace

std::unique_ptr<Method> make_diffgan(const MethodSetup& setup) {
  return ask_and_tell(std::make_unique<DiffGan>(setup));
}

}  // namespace faultline::search
