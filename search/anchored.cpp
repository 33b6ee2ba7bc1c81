#include <Eigen/Cholesky>
#include <map>
#include <set>

#include "data/parallel.hpp"
#include "oracle/scores/neighbours.hpp"
#include "search/margins.hpp"
#include "search/methods.hpp"
#include "search/screen.hpp"

// A search that is anchored to real images: each candidate is one of them, in a pose and a bend.
namespace faultline::search {
namespace {

float knob(const char* name, float usual) {
  const char* text = std::getenv(name);
  return text ? std::stof(text) : usual;
}

constexpr std::size_t kQueries = 32;
constexpr std::size_t kFewestLanes = 8;
constexpr std::size_t kMostLanesPerRound = 32;
constexpr std::size_t kScreenImages = 600;
constexpr Index kPoseGenes = 6;
constexpr Index kGenes = kPoseGenes + 8;
const float kShear = knob("SHEAR", 0.25F);
const float kBend = knob("BEND", 0.08F);
const float kLatent = knob("LATENT", 0);
const std::size_t kDrawn = knob("DRAWN", 4);
const std::size_t kMostParents = knob("PARENTS", 128);
const float kFresh = knob("FRESH", 0.25F);
const float kKept = knob("KEPT", 0.8F);
const float kCarried = knob("CARRIED", 0.7F);
const float kMostDoubt = knob("DOUBT", 2);
const float kDoubtWeight = knob("DW", 1);
const float kTiring = knob("TIRING", 0.3F);
const float kRoom = knob("ROOM", 1.0F);
const int kMostFindingsPerImage = knob("PER", 8);

struct Individual {
  std::size_t row = 0;  ///< Among the real images.
  RowVector genes;
  RowVector surprise;  ///< By how much each model's margin differed from its forecast.
  float cost = 0;
};

class Lane {
 public:
  Lane(const MethodSetup& setup, int label, std::vector<std::size_t> rows, data::Random random)
      : real_(setup.real),
        generator_(setup.generator),
        poses_(setup.poses),
        wrong_model_(setup.wrong_model),
        label_(label),
        rows_(std::move(rows)),
        random_(random) {}

  Trial advance(const Campaign& campaign, std::size_t allowance) {
    if (!screen_) {
      std::vector<std::size_t> some = random_.choose(kScreenImages, rows_.size());
      for (std::size_t& row : some) row = rows_[row];
      screen_ =
          std::make_unique<Screen>(campaign.referee(), data::select(real_.images, some), label_);
      if (kLatent > 0) {
        const Matrix z = gan::draw_latents(2000, generator_->latent_size(), random_);
        const auto& l = campaign.referee().likeness;
        Matrix s(2000, l.sketch_size() + 1);
        s << l.sketches(l.views(generator_->generate(z, std::vector(2000, label_)))),
            Matrix::Ones(2000, 1);
        Eigen::MatrixXf g = s.transpose() * s;
        g.diagonal().array() += 200;
        encoder_ = g.llt().solve(s.transpose() * z);
      }
    }
    std::vector<Individual> drawn(kDrawn * kQueries);
    for (Individual& individual : drawn) individual = next_individual();
    const Candidates candidates = candidates_of(drawn, campaign);
    auto [sketches, features, doubts] = screen_->forecast(candidates.images);
    std::vector<data::Pose> poses;
    for (const data::Origin& origin : candidates.origins) poses.push_back(origin.pose);
    doubts += doubts_of_shifts(poses);
    const Vector room = oracle::kth_distances(sketches, campaign.found(label_).sketches(), 1) /
                        campaign.referee().likeness.radius();

    Matrix terms(features.rows(), 1 + 2 * kGenes + features.cols() + sketches.cols());
    terms.col(0).setConstant(10);
    for (Index i = 0; i < terms.rows(); ++i)
      terms.row(i).segment(1, 2 * kGenes) << drawn[i].genes.head(kGenes),
          drawn[i].genes.head(kGenes).cwiseAbs2();
    terms.rightCols(features.cols() + sketches.cols()) << features.cwiseMax(0), sketches;
    const Matrix expected = margins_.predict(terms);
    Matrix hoped = expected;
    for (Index i = 0; i < terms.rows(); ++i) {
      if (drawn[i].surprise.size() > 0) hoped.row(i) += kCarried * drawn[i].surprise;
    }
    const Vector unclear = kDoubtWeight * (doubts.array() - kMostDoubt).max(0);
    const Vector costs = faults_of(hoped, wrong_model_).array() + 3 * unclear.array() +
                         30 * (kRoom - room.array()).max(0);
    const std::vector<std::size_t> rows = oracle::least_rows(costs, allowance);
    Candidates chosen{data::select(candidates.images, rows), {}};
    for (const std::size_t row : rows) chosen.origins.push_back(candidates.origins[row]);
    Trial trial = campaign.examine(std::move(chosen));
    const Matrix margins = margins_.learn(terms(rows, Eigen::all), trial.log_probabilities, label_)
                               .cwiseMax(-20)
                               .cwiseMin(20);
    const Vector faults = faults_of(margins, wrong_model_);
    for (Index i = 0; i < faults.size() && expected.cols() > 0; ++i) {
      Individual& child = drawn[rows[i]];
      child.surprise = margins.row(i) - expected.row(rows[i]);
      child.cost = faults[i] + unclear[rows[i]];
      parents_.push_back(std::move(child));
    }
    for (const Trial::Prospect& prospect : trial.prospects)
      ++findings_[trial.candidates.origins[prospect.row].seed_index];
    std::erase_if(parents_, [&](const Individual& parent) {
      return findings_[parent.row] >= kMostFindingsPerImage;
    });
    std::ranges::stable_sort(parents_, {}, &Individual::cost);
    std::set<std::size_t> seen;
    std::erase_if(parents_,
                  [&](const Individual& parent) { return !seen.insert(parent.row).second; });
    parents_.resize(std::min(parents_.size(), kMostParents));
    return trial;
  }

 private:
  Individual next_individual() {
    const RowVector noise =
        gan::draw_latents(1, kGenes + (kLatent > 0 ? generator_->latent_size() : 0), random_) *
        0.6F;
    if (parents_.size() < kQueries || random_.uniform() < kFresh) {
      RowVector genes = parents_.empty()
                            ? noise
                            : RowVector(kKept * parents_[random_.below(parents_.size())].genes +
                                        std::sqrt(1 - kKept * kKept) * noise);
      return {rows_[random_.below(rows_.size())], genes.cwiseMax(-1).cwiseMin(1)};
    }
    Individual& parent = parents_[random_.below(parents_.size())];
    parent.cost += kTiring;
    return {parent.row,
            (kKept * parent.genes + std::sqrt(1 - kKept * kKept) * noise).cwiseMax(-1).cwiseMin(1),
            parent.surprise};
  }

  [[nodiscard]] Candidates candidates_of(const std::vector<Individual>& individuals,
                                         const Campaign& campaign) const {
    Candidates candidates;
    std::vector<std::size_t> rows;
    std::vector<data::Pose> poses;
    std::vector<data::Bend> bends;
    for (const Individual& individual : individuals) {
      const RowVector& genes = individual.genes;
      rows.push_back(individual.row);
      data::Pose& pose = poses.emplace_back(poses_.at(genes[0], genes[1], genes[2], genes[3]));
      pose.shear_x = kShear * genes[4];
      pose.shear_y = kShear * genes[5];
      Eigen::Map<RowVector>(bends.emplace_back().data(), 8) = kBend * genes.segment(kPoseGenes, 8);
      candidates.origins.push_back({.asked_class = label_,
                                    .seed_index = static_cast<int>(individual.row),
                                    .pose = pose,
                                    .bend = bends.back()});
    }
    data::Images images = data::select(real_.images, rows);
    if (kLatent > 0) {
      const auto& l = campaign.referee().likeness;
      Matrix s(rows.size(), l.sketch_size() + 1);
      s << l.sketches(l.views(images)), Matrix::Ones(rows.size(), 1);
      Matrix z = s * encoder_, moved = z;
      for (Index i = 0; i < z.rows(); ++i)
        moved.row(i) += kLatent * individuals[i].genes.tail(z.cols());
      const std::vector classes(rows.size(), label_);
      images = data::from_planar(data::to_planar(images) +
                                     data::to_planar(generator_->generate(moved, classes)) -
                                     data::to_planar(generator_->generate(z, classes)),
                                 images.shape);
    }
    candidates.images = data::posed(images, poses, bends);
    return candidates;
  }

  const data::ImageSet& real_;
  const gan::Generator* generator_;
  Matrix encoder_;
  data::PoseRange poses_;
  std::optional<Index> wrong_model_;
  int label_;
  std::vector<std::size_t> rows_;
  data::Random random_;
  std::unique_ptr<Screen> screen_;
  MarginForecast margins_;
  std::vector<Individual> parents_;
  std::map<std::size_t, int> findings_;
};

class Anchored final : public Method {
 public:
  explicit Anchored(const MethodSetup& setup) {
    const auto members = setup.real.rows_by_class(std::ranges::max(setup.real.labels) + 1);
    while (lanes_.size() < kFewestLanes) {
      for (const int label : setup.real.present_classes())
        lanes_.emplace_back(setup, label, members[label], setup.random.fork("lane", lanes_.size()));
    }
  }

  void step(Campaign& campaign) override {
    const auto allowances =
        campaign.allowances(std::min(lanes_.size(), kMostLanesPerRound), kQueries);
    std::vector<Trial> trials(allowances.size());
    data::parallel_for(trials.size(), [&](std::size_t i) {
      trials[i] = lanes_[(next_ + i) % lanes_.size()].advance(campaign, allowances[i]);
    });
    next_ += trials.size();
    for (Trial& trial : trials) campaign.commit(trial);
  }

 private:
  std::vector<Lane> lanes_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_anchored(const MethodSetup& setup) {
  return std::make_unique<Anchored>(setup);
}

}  // namespace faultline::search
