#include "search/candidates.hpp"
#include "search/methods.hpp"

// The two baselines that learn nothing from the models' answers.
namespace faultline::search {
namespace {

constexpr std::size_t kBatches = 16;
constexpr std::size_t kSamplingBatch = 64;

class Sampling final : public Method {
 public:
  using Draw = std::function<Candidates(std::size_t size, data::Random& random)>;
  Sampling(data::Random random, Draw draw) : random_(random), draw_(std::move(draw)) {}

  void step(Campaign& campaign) override {
    const data::Random round = random_.fork("round", rounds_++);
    test_batches(campaign, kBatches, kSamplingBatch, [&](std::size_t batch, std::size_t size) {
      data::Random random = round.fork("batch", batch);
      return draw_(size, random);
    });
  }

 private:
  data::Random random_;
  Draw draw_;
  std::uint64_t rounds_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_random(const MethodSetup& setup) {
  return std::make_unique<Sampling>(
      setup.random, [&generator = *setup.generator](std::size_t size, data::Random& random) {
        return sample_candidates(generator, size, random);
      });
}

std::unique_ptr<Method> make_augment(const MethodSetup& setup) {
  return std::make_unique<Sampling>(
      setup.random, [&real = setup.real, fresh = setup.fresh_rows(), range = setup.poses](
                        std::size_t size, data::Random& random) {
        std::vector<std::size_t> rows(size);
        std::vector<data::Pose> poses;
        std::vector<data::Origin> origins;
        for (std::size_t& row : rows) {
          row = fresh[random.below(fresh.size())];
          poses.push_back(range.draw(random));
          origins.push_back({.asked_class = real.labels[row],
                             .seed_index = static_cast<int>(row),
                             .pose = poses.back()});
        }
        return Candidates{data::posed(data::select(real.images, rows), poses), origins};
      });
}

}  // namespace faultline::search
