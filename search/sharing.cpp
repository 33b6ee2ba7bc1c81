#include "search/sharing.hpp"

#include "core/ranks.hpp"

namespace faultline::search {
namespace {

/// The ranks exchange findings after each has made so many queries.
constexpr std::int64_t kQueriesBetweenExchanges = 4096;
constexpr std::size_t kMostPaperCounts = 4;

/// What a rank tells the others, besides its findings.
struct Status {
  Funnel recent;
  SpaceCounts space_queries{};
  std::array<std::int64_t, kMostPaperCounts> paper_counts{};
  std::int64_t gradient_passes = 0;
  bool has_reached_goal = false;
  bool is_out_of_time = false;
};

/// The findings from row `first` on, with their queries counted from `start`. Empty for none.
std::string news_of(const data::FindingStore& findings, std::size_t first, std::int64_t start) {
  if (first == findings.size()) return "";
  data::Findings news = findings.slice(first);
  for (data::Finding& finding : news.records) finding.query -= start;
  return data::encode_findings(news, Packing::quick);
}

data::Findings read_news(const std::string& bytes) {
  return bytes.empty() ? data::Findings() : data::decode_findings(bytes, "another rank's findings");
}

class SharedOut final : public Method {
 public:
  explicit SharedOut(std::unique_ptr<Method> own)
      : own_(std::move(own)), statuses_(ranks::count()) {}

  void step(Evaluator& evaluator) override {
    const Funnel before = evaluator.funnel();
    const std::size_t unvetted_before = evaluator.unvetted().size();
    std::vector<std::int64_t> by_class = evaluator.class_queries();
    const SpaceCounts by_space = evaluator.space_queries();
    search_alone(evaluator);
    Status own = status_after(before, evaluator);
    std::ranges::transform(evaluator.space_queries(), by_space, own.space_queries.begin(),
                           std::minus{});
    statuses_ = ranks::gather_values(std::vector{own});
    own_->agree_with_ranks();
    const auto findings =
        ranks::gather(news_of(evaluator.findings(), before.distinct, before.queries));
    const auto unvetted =
        ranks::gather(news_of(evaluator.unvetted(), unvetted_before, before.queries));
    std::ranges::transform(evaluator.class_queries(), by_class, by_class.begin(), std::minus{});
    const auto class_queries = ranks::gather(bytes_of_values(by_class));
    for (int rank = 0; rank < ranks::count(); ++rank) {
      if (rank == ranks::index()) continue;
      evaluator.absorb({statuses_[rank].recent, read_news(findings[rank]),
                        read_news(unvetted[rank]), values_in<std::int64_t>(class_queries[rank]),
                        statuses_[rank].space_queries});
    }
  }

  [[nodiscard]] bool reached_goal() const override {
    return std::ranges::all_of(statuses_, &Status::has_reached_goal);
  }

  /// By what all ranks know, and not by this one's clock.
  [[nodiscard]] bool is_over(const Evaluator& evaluator) const override {
    return reached_goal() || std::ranges::any_of(statuses_, &Status::is_out_of_time) ||
           evaluator.funnel().queries >= evaluator.budget().count.value_or(INT64_MAX);
  }

  [[nodiscard]] Counts paper_counts() const override {
    Counts counts = own_->paper_counts();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      counts[i].second = 0;
      for (const Status& status : statuses_) counts[i].second += status.paper_counts.at(i);
    }
    return counts;
  }

  [[nodiscard]] std::int64_t gradient_passes() const override {
    std::int64_t passes = 0;
    for (const Status& status : statuses_) passes += status.gradient_passes;
    return passes;
  }

 private:
  /// This rank's part of the queries that are left, among the ranks that can still use some.
  [[nodiscard]] std::int64_t share_of(std::int64_t left) const {
    const auto working = [&](int among) {
      return std::ranges::count(std::span(statuses_).first(among), false,
                                &Status::has_reached_goal);
    };
    const std::int64_t all = std::max<std::int64_t>(1, working(ranks::count()));
    return left / all + (working(ranks::index()) < left % all ? 1 : 0);
  }

  void search_alone(Evaluator& evaluator) {
    const std::int64_t start = evaluator.funnel().queries;
    const std::optional<std::int64_t> count = evaluator.budget().count;
    if (count) evaluator.ration(share_of(*count - start));
    while (evaluator.funnel().queries - start < kQueriesBetweenExchanges &&
           !evaluator.must_stop() && !own_->is_over(evaluator) && evaluator.queries_left() > 0)
      own_->step(evaluator);
  }

  [[nodiscard]] Status status_after(const Funnel& before, const Evaluator& evaluator) const {
    const Funnel& now = evaluator.funnel();
    Status status{
        .recent = {now.queries - before.queries, now.failing - before.failing,
                   now.realistic - before.realistic, now.labelled - before.labelled,
                   now.distinct - before.distinct},
        .gradient_passes = own_->gradient_passes(),
        .has_reached_goal = own_->reached_goal() || evaluator.is_full(),
        .is_out_of_time = evaluator.seconds() >= evaluator.budget().seconds.value_or(INFINITY)};
    const Counts counts = own_->paper_counts();
    for (std::size_t i = 0; i < counts.size(); ++i) status.paper_counts.at(i) = counts[i].second;
    return status;
  }

  std::unique_ptr<Method> own_;
  std::vector<Status> statuses_;
};

}  // namespace

std::unique_ptr<Method> make_method(const MethodEntry& entry, MethodSetup setup) {
  const auto make = [&] { return with_learned_edits(entry.make(setup), setup); };
  if (ranks::count() == 1) return make();
  setup.random = setup.random.fork("rank", ranks::index());
  std::vector<std::size_t> seeds;
  for (std::size_t i = ranks::index(); i < setup.seeds.size(); i += ranks::count())
    seeds.push_back(setup.seeds[i]);
  setup.seeds = std::move(seeds);
  return std::make_unique<SharedOut>(make());
}

}  // namespace faultline::search
