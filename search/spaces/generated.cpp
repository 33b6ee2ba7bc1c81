#include "search/spaces/space.hpp"

namespace faultline::search {
namespace {

class GeneratedSpace final : public SearchSpace {
 public:
  GeneratedSpace(const gan::Generator& generator, data::PoseRange poses)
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
    const Matrix latents = genomes.genes.leftCols(generator_.latent_size());
    data::ImageSet generated = generator_.generate_set(latents, genomes.labels);
    Candidates candidates{std::move(generated.images), {}};
    if (!poses.empty()) candidates.images = data::posed(candidates.images, poses);
    for (Index row = 0; row < latents.rows(); ++row) {
      candidates.origins.push_back({.asked_class = generated.labels[row],
                                    .latent = {latents.row(row).begin(), latents.row(row).end()},
                                    .pose = poses.empty() ? data::Pose{} : poses[row]});
    }
    return candidates;
  }

 private:
  const gan::Generator& generator_;
  data::PoseRange poses_;
  Index pose_genes_;
};

}  // namespace

std::unique_ptr<SearchSpace> generated_space(const MethodSetup& setup) {
  if (setup.generator == nullptr) return nullptr;
  return std::make_unique<GeneratedSpace>(*setup.generator, setup.poses);
}

}  // namespace faultline::search
