#include "search/spaces/space.hpp"

namespace faultline::search {
namespace {

constexpr Index kWarpGenes = std::tuple_size_v<data::Warp>;
/// So that a warp moves pixels about as far as a pose does.
constexpr float kWarpPerZoom = 0.6F;
/// A referee that accepts fewer real images than this is the narrowest part of the funnel.
constexpr double kLeastAccepted = 0.75;
constexpr int kFewestSources = 30;

class PosedSpace final : public SearchSpace {
 public:
  PosedSpace(const MethodSetup& setup, const data::Rows& rows, Index genes)
      : real_(setup.real), sources_(real_, rows), poses_(setup.poses), genes_(genes) {}

  [[nodiscard]] std::vector<int> classes() const override { return sources_.classes(); }

  [[nodiscard]] Bounds bounds() const override {
    return {std::vector<double>(genes_, -1), std::vector<double>(genes_, 1)};
  }

  [[nodiscard]] Genomes sample(std::vector<int> labels, Random& random) const override {
    Genomes genomes{Matrix(labels.size(), genes_), std::move(labels)};
    for (float& gene : genomes.genes.reshaped()) gene = random.uniform(-1, 1);
    genomes.sources = sources_.draw(genomes.labels, random);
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
          .source_row = static_cast<int>(genomes.sources[row]),
          .pose = poses.emplace_back(poses_.at(genes[0], genes[1], genes[2], genes[3]))});
      if (genes_ == kPoseGenes) continue;
      Eigen::Map<RowVector>(origin.warp.data(), kWarpGenes) =
          kWarpPerZoom * poses_.zoom * genes.tail(kWarpGenes);
      warps.push_back(origin.warp);
    }
    return {data::posed(real_.read(genomes.sources), poses, warps), std::move(origins)};
  }

 private:
  data::ImageSource real_;
  SourceRows sources_;
  data::PoseRange poses_;
  Index genes_;
};

/// A referee that is unsure of a real image will be no surer of it in a pose. A class with too few
/// others keeps them all.
data::Rows confirmed_sources(const MethodSetup& setup) {
  const std::vector<int>& labels = setup.real.labels();
  data::Rows sure = setup.cnn_referee->confirmed_rows(setup.real.select(setup.rows));
  std::map<int, int> counts;
  for (std::size_t& row : sure) {
    row = setup.rows[row];
    ++counts[labels[row]];
  }
  std::ranges::copy_if(setup.rows, std::back_inserter(sure),
                       [&](std::size_t row) { return counts[labels[row]] < kFewestSources; });
  return sure;
}

}  // namespace

std::unique_ptr<SearchSpace> posed_space(const MethodSetup& setup) {
  return std::make_unique<PosedSpace>(setup, setup.rows, kPoseGenes);
}

std::unique_ptr<SearchSpace> warped_space(const MethodSetup& setup) {
  // Without poses, a real image cannot be changed at all.
  if (setup.poses.rotation == 0) return nullptr;
  const bool is_strict =
      setup.cnn_referee != nullptr && setup.cnn_referee->calibration.accepted < kLeastAccepted;
  return std::make_unique<PosedSpace>(setup, is_strict ? confirmed_sources(setup) : setup.rows,
                                      kPoseGenes + kWarpGenes);
}

}  // namespace faultline::search
