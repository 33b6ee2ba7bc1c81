#include <algorithm>

#include "data/parallel.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/candidates.hpp"
#include "search/evolution.hpp"
#include "search/methods.hpp"

// Aghababaeyan et al., "DiffGAN: A Test Generation Approach for Differential Testing of Deep
// Neural Networks", 2024. One population in [-1, 1]^d minimises
//   f1 = -(|p1 - p2| + [the labels differ])   and   f2 = the largest cosine to a representative.
//
// Departures: our generator is conditional, so the class is one more gene. The archive is
// clustered by leaders on pixel cosines, not by UMAP and HDBSCAN. Parents' f2 is recomputed each
// generation. The default population is 256; configs/diffgan.ini has the paper's 10,000.
namespace faultline::search {
namespace {

constexpr int kDiffGanPopulation = 256;
constexpr std::size_t kDiffGanBatch = 32;
constexpr std::size_t kRealRepresentatives = 100;
constexpr Index kMostRepresentatives = 400;
constexpr float kSameCluster = 0.85F;

Matrix unit_rows(data::ImageView images) {
  Matrix rows = data::to_planar(images);
  for (auto row : rows.rowwise()) row /= std::max(row.norm(), 1e-6F);
  return rows;
}

class DiffGan final : public Method {
 public:
  explicit DiffGan(const MethodSetup& setup)
      : generator_(*setup.generator),
        random_(setup.random),
        size_(valid_population(setup.population.value_or(kDiffGanPopulation))),
        representatives_(unit_rows(data::select(
            setup.real.images, random_.choose(kRealRepresentatives, setup.real.count())))),
        strengths_(representatives_.rows(), 0) {
    const Index latent = generator_.latent_size();
    breeding_ = {.lower = std::vector(latent, -1.0),
                 .upper = std::vector(latent, 1.0),
                 .whole_genes = 1,
                 .mutation = 0.1 / static_cast<double>(latent)};
    breeding_.lower.push_back(0);
    breeding_.upper.push_back(static_cast<double>(generator_.classes().size() - 1));
  }

  void step(Campaign& campaign) override {
    if (population_.genes.rows() == 0) {
      population_ = test(uniform_genes(), campaign);
      return;
    }
    Individuals children;
    const auto survivors = evolve(population_.genes, fitness(population_), breeding_,
                                  random_.bits(), [&](const Matrix& genes) {
                                    children = test(genes, campaign);
                                    return fitness(children);
                                  });
    const auto keep = [&](Matrix& parents, const Matrix& more) {
      append_rows(parents, more);
      parents = parents(survivors, Eigen::all).eval();
    };
    keep(population_.genes, children.genes);
    keep(population_.pixels, children.pixels);
    keep(population_.divergence, children.divergence);
    // A population that breeds nothing new would never spend its budget.
    if (children.genes.rows() == 0) population_ = test(uniform_genes(), campaign);
    update_representatives(children);
  }

 private:
  struct Individuals {
    Matrix genes;
    Matrix pixels;      ///< Unit rows.
    Matrix divergence;  ///< One column: -f1.
  };

  Matrix uniform_genes() {
    Matrix genes(size_, breeding_.lower.size());
    for (auto row : genes.rowwise()) {
      for (float& gene : row) gene = random_.uniform(-1, 1);
      row[genes.cols() - 1] = static_cast<float>(random_.below(generator_.classes().size()));
    }
    return genes;
  }

  Individuals test(const Matrix& genes, Campaign& campaign) const {
    const std::size_t count = genes.rows();
    const auto trials = test_batches(
        campaign, (count + kDiffGanBatch - 1) / kDiffGanBatch, kDiffGanBatch,
        [&](std::size_t batch, std::size_t size) {
          const auto rows =
              genes.middleRows(static_cast<Index>(batch * kDiffGanBatch),
                               static_cast<Index>(std::min(size, count - batch * kDiffGanBatch)));
          std::vector<int> classes;
          for (const float gene : rows.col(genes.cols() - 1))
            classes.push_back(generator_.classes()[static_cast<std::size_t>(gene)]);
          return generate_candidates(generator_, rows.leftCols(genes.cols() - 1), classes);
        });
    Individuals tested{genes, Matrix::Zero(genes.rows(), representatives_.cols()),
                       Matrix::Constant(genes.rows(), 1, -kUnfit)};
    Index row = 0;
    for (const Trial& trial : trials) {
      const Matrix first = trial.log_probabilities.front().array().exp();
      const Matrix second = trial.log_probabilities.back().array().exp();
      tested.pixels.middleRows(row, first.rows()) = unit_rows(trial.candidates.images);
      for (Index i = 0; i < first.rows(); ++i) {
        const float differ = oracle::answer_of(first, i) != oracle::answer_of(second, i) ? 1 : 0;
        tested.divergence(row++, 0) = (first.row(i) - second.row(i)).norm() + differ;
      }
    }
    return tested;
  }

  [[nodiscard]] Matrix fitness(const Individuals& individuals) const {
    Matrix scores(individuals.genes.rows(), 2);
    scores.col(0) = -individuals.divergence;
    data::parallel_chunks(scores.rows(), 128, [&](Index first, Index size) {
      scores.col(1).segment(first, size) =
          (individuals.pixels.middleRows(first, size) * representatives_.transpose())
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

  const gan::Generator& generator_;
  data::Random random_;
  int size_;
  Breeding breeding_;
  Individuals population_;
  Matrix representatives_;
  std::vector<float> strengths_;
};

}  // namespace

std::unique_ptr<Method> make_diffgan(const MethodSetup& setup) {
  return std::make_unique<DiffGan>(setup);
}

}  // namespace faultline::search
