#include "search/space.hpp"

#include <map>

#include "search/candidates.hpp"

namespace faultline::search {

namespace {

constexpr Index kPoseGenes = 4;  ///< Turn, size, and two shifts, each from -1 to 1.
constexpr Index kWarpGenes = std::tuple_size_v<data::Warp>;
/// So that a warp moves pixels about as far as a pose does.
constexpr float kWarpPerZoom = 0.6F;
constexpr float kLatentBound = 3;

class LatentSpace final : public SearchSpace {
 public:
  LatentSpace(const gan::Generator& generator, data::PoseRange poses)
      : generator_(generator), poses_(poses), pose_genes_(poses.rotation > 0 ? kPoseGenes : 0) {}

  [[nodiscard]] std::vector<int> classes() const override { return generator_.classes(); }

  [[nodiscard]] Bounds bounds() const override {
    Bounds bounds{std::vector<double>(generator_.latent_size(), -kLatentBound),
                  std::vector<double>(generator_.latent_size(), kLatentBound)};
    bounds.lower.insert(bounds.lower.end(), pose_genes_, -1);
    bounds.upper.insert(bounds.upper.end(), pose_genes_, 1);
    return bounds;
  }

  [[nodiscard]] Genomes sample(std::vector<int> labels, Random& random) const override {
    Matrix genes =
        gan::sample_latents(std::ssize(labels), generator_.latent_size() + pose_genes_, random)
            .cwiseMax(-kLatentBound)
            .cwiseMin(kLatentBound);
    for (float& gene : genes.rightCols(pose_genes_).reshaped()) gene = random.uniform(-1, 1);
    return {std::move(genes), std::move(labels)};
  }

  [[nodiscard]] Candidates render(const Genomes& genomes) const override {
    std::vector<data::Pose> poses;
    for (const auto pose : genomes.genes.rightCols(pose_genes_).rowwise()) {
      if (pose_genes_ > 0) poses.push_back(poses_.at(pose[0], pose[1], pose[2], pose[3]));
    }
    return generate_candidates(generator_, genomes.genes.leftCols(generator_.latent_size()),
                               genomes.labels, poses);
  }

 private:
  const gan::Generator& generator_;
  data::PoseRange poses_;
  Index pose_genes_;
};

class EditSpace final : public SearchSpace {
 public:
  EditSpace(const data::ImageSet& real, std::span<const std::size_t> rows, data::PoseRange poses,
            bool warps)
      : real_(real), poses_(poses), genes_(kPoseGenes + (warps ? kWarpGenes : 0)) {
    for (const std::size_t row : rows) members_[real.labels[row]].push_back(row);
  }

  [[nodiscard]] std::vector<int> classes() const override {
    std::vector<int> labels;
    labels.reserve(members_.size());
    for (const auto& [label, rows] : members_) labels.push_back(label);
    return labels;
  }

  [[nodiscard]] Bounds bounds() const override {
    return {std::vector<double>(genes_, -1), std::vector<double>(genes_, 1)};
  }

  [[nodiscard]] Genomes sample(std::vector<int> labels, Random& random) const override {
    Genomes genomes{Matrix(labels.size(), genes_), std::move(labels)};
    for (float& gene : genomes.genes.reshaped()) gene = random.uniform(-1, 1);
    for (const int label : genomes.labels) {
      const std::vector<std::size_t>& rows = members_.at(label);
      genomes.sources.push_back(rows[random.below(rows.size())]);
    }
    return genomes;
  }

  [[nodiscard]] Candidates render(const Genomes& genomes) const override {
    std::vector<data::Origin> origins;
    std::vector<data::Pose> poses;
    std::vector<data::Warp> warps;
    for (Index row = 0; row < genomes.genes.rows(); ++row) {
      const auto genes = genomes.genes.row(row);
      data::Origin& origin = origins.emplace_back(data::Origin{
          .asked_class = genomes.labels[row],
          .seed_index = static_cast<int>(genomes.sources[row]),
          .pose = poses.emplace_back(poses_.at(genes[0], genes[1], genes[2], genes[3]))});
      if (genes_ == kPoseGenes) continue;
      Eigen::Map<RowVector>(origin.warp.data(), kWarpGenes) =
          kWarpPerZoom * poses_.zoom * genes.tail(kWarpGenes);
      warps.push_back(origin.warp);
    }
    return {data::posed(data::select(real_.images, genomes.sources), poses, warps),
            std::move(origins)};
  }

 private:
  const data::ImageSet& real_;
  data::PoseRange poses_;
  Index genes_;
  std::map<int, std::vector<std::size_t>> members_;
};

}  // namespace

std::unique_ptr<SearchSpace> latent_space(const gan::Generator& generator, data::PoseRange poses) {
  return std::make_unique<LatentSpace>(generator, poses);
}

std::unique_ptr<SearchSpace> edit_space(const data::ImageSet& real,
                                        std::span<const std::size_t> rows, data::PoseRange poses,
                                        bool warps) {
  return std::make_unique<EditSpace>(real, rows, poses, warps);
}

}  // namespace faultline::search
