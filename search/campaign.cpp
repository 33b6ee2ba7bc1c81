#include "search/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "data/parallel.hpp"
#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kDroppedKept = 24;
constexpr std::size_t kMostUnvettedBytes = 400 << 20;

/// Several models fail when they disagree, since one is then wrong whatever the label. One model
/// fails when it misses the class that was asked for.
bool is_failing(const std::vector<Matrix>& answers, Index row, int asked_class) {
  const int expected = answers.size() == 1 ? asked_class : oracle::answer_of(answers[0], row);
  return std::ranges::any_of(
             answers, [&](const Matrix& a) { return oracle::answer_of(a, row) != expected; }) &&
         std::ranges::none_of(answers,
                              [&](const Matrix& a) { return oracle::is_near_tie(a, row); });
}

}  // namespace

Campaign::Campaign(std::vector<const oracle::Classifier*> models, const oracle::Referee& referee,
                   std::vector<std::string> class_names, data::ImageShape shape,
                   data::Budget budget)
    : models_(std::move(models)),
      referee_(referee),
      budget_(budget),
      ceiling_(budget.count),
      findings_{.class_names = std::move(class_names), .images = {shape, {}}},
      found_(findings_.class_names.size(), oracle::CopyIndex(referee.likeness.radius())),
      class_queries_(findings_.class_names.size()) {
  for (const oracle::Classifier* model : models_) findings_.model_names.push_back(model->name());
  unvetted_ = findings_;
}

Trial Campaign::examine(Candidates candidates) const {
  Trial trial{.candidates = std::move(candidates), .findings_seen = funnel_.distinct};
  const auto& [images, origins] = trial.candidates;
  trial.outcomes.assign(images.count(), Outcome::not_failing);
  if (images.count() == 0) return trial;
  for (const oracle::Classifier* model : models_)
    trial.log_probabilities.push_back(model->log_probabilities(images));
  std::vector<std::size_t> failing;
  for (std::size_t row = 0; row < images.count(); ++row) {
    if (is_failing(trial.log_probabilities, static_cast<Index>(row), origins[row].asked_class))
      failing.push_back(row);
  }
  const std::vector<oracle::Verdict> verdicts =
      referee_.assess(data::select(images, failing), oracle::Referee::Depth::until_refused);
  for (std::size_t i = 0; i < failing.size(); ++i) {
    const std::size_t row = failing[i];
    Outcome& outcome = trial.outcomes[row];
    if (!verdicts[i].realistic) {
      outcome = Outcome::unrealistic;
    } else if (!verdicts[i].sure || verdicts[i].label != origins[row].asked_class) {
      // The class that was asked for is no label, but a referee that contradicts it is in doubt.
      outcome = Outcome::unlabelled;
      if (verdicts[i].sure) trial.contradicted.push_back(row);
    } else {
      outcome = Outcome::near_copy;
      oracle::Print print = referee_.likeness.print(images[row]);
      if (has_copy(print, verdicts[i].label)) continue;
      trial.prospects.push_back(
          {row, verdicts[i], print.views.rows() == 1 ? std::move(print) : oracle::Print()});
    }
  }
  return trial;
}

bool Campaign::has_copy(const oracle::Print& print, int label) const {
  // A copy is likeliest in the image's own class.
  const oracle::CopyIndex& own = found_[label];
  return own.has_copy(print) || std::ranges::any_of(found_, [&](const auto& other) {
           return &other != &own && other.has_copy(print);
         });
}

void Campaign::index(const oracle::Print& print, int label) {
  entries_.push_back(found_[label].size());
  found_[label].add(print);
}

void Campaign::charge(std::span<const std::int64_t> class_queries) {
  for (std::size_t label = 0; label < std::min(class_queries.size(), class_queries_.size());
       ++label)
    class_queries_[label] += class_queries[label];
}

void Campaign::commit(Trial& trial) {
  // Only what was found since the trial was examined is left to compare with.
  std::map<int, Index> first_unseen;
  const auto note_unseen = [&](std::int64_t row) {
    first_unseen.emplace(findings_.records[row].label, entries_[row]);
  };
  for (std::int64_t row = trial.findings_seen; row < funnel_.distinct; ++row) note_unseen(row);
  for (Trial::Prospect& prospect : trial.prospects) {
    const oracle::Print print =
        prospect.print.views.size() > 0
            ? std::move(prospect.print)
            : referee_.likeness.print(trial.candidates.images[prospect.row]);
    if (std::ranges::any_of(first_unseen, [&](const auto& unseen) {
          return found_[unseen.first].has_copy(print, unseen.second);
        })) {
      continue;
    }
    trial.outcomes[prospect.row] = Outcome::finding;
    index(print, prospect.verdict.label);
    store(trial, prospect.row, prospect.verdict, findings_);
    note_unseen(funnel_.distinct++);
  }
  for (std::size_t row = 0; row < trial.outcomes.size(); ++row) {
    const Outcome outcome = trial.outcomes[row];
    ++class_queries_.at(trial.candidates.origins[row].asked_class);
    funnel_.failing += outcome > Outcome::not_failing ? 1 : 0;
    funnel_.realistic += outcome > Outcome::unrealistic ? 1 : 0;
    funnel_.labelled += outcome > Outcome::unlabelled ? 1 : 0;
    if (outcome == Outcome::not_failing || outcome == Outcome::finding) continue;
    data::Images& kept = dropped_.at(static_cast<std::size_t>(outcome));
    if (kept.count() < kDroppedKept) kept.append(trial.candidates.images[row]);
    if (keeps_unvetted_ && outcome != Outcome::near_copy &&
        !std::ranges::binary_search(trial.contradicted, row) &&
        unvetted_.images.pixels.size() < kMostUnvettedBytes)
      store(trial, row, {.label = trial.candidates.origins[row].asked_class}, unvetted_);
  }
  funnel_.queries += std::ssize(trial.outcomes);
}

void Campaign::store(const Trial& trial, std::size_t row, const oracle::Verdict& verdict,
                     data::Findings& findings) const {
  const auto at = static_cast<Index>(row);
  data::Finding finding{.label = verdict.label,
                        .confidence = verdict.confidence,
                        .query = funnel_.queries + at + 1,
                        .seconds = static_cast<float>(seconds()),
                        .origin = trial.candidates.origins[row]};
  for (const Matrix& answers : trial.log_probabilities) {
    finding.predictions.push_back(oracle::answer_of(answers, at));
    for (const float value : answers.row(at)) finding.probabilities.push_back(std::exp(value));
  }
  findings.images.append(trial.candidates.images[row]);
  findings.records.push_back(std::move(finding));
}

void Campaign::resume(Harvest earlier, double seconds) {
  constexpr std::size_t kAtOnce = 1024;
  funnel_ = earlier.funnel;
  charge(earlier.class_queries);
  findings_.images = std::move(earlier.findings.images);
  findings_.records = std::move(earlier.findings.records);
  unvetted_.images.pixels = std::move(earlier.unvetted.images.pixels);
  unvetted_.records = std::move(earlier.unvetted.records);
  const data::ImageView images = findings_.images;
  for (std::size_t first = 0; first < images.count(); first += kAtOnce) {
    const Matrix views =
        referee_.likeness.views(images.slice(first, std::min(kAtOnce, images.count() - first)));
    const Matrix sketches = referee_.likeness.sketches(views);
    for (Index i = 0; i < views.rows(); ++i)
      index({views.row(i), sketches.row(i)}, findings_.records[first + i].label);
  }
  clock_ = data::Stopwatch(seconds);
}

void Campaign::absorb(const Harvest& other) {
  const auto take = [&](const data::Findings& source, std::size_t row, data::Findings& target) {
    target.images.append(source.images[row]);
    data::Finding& finding = target.records.emplace_back(source.records[row]);
    finding.query += funnel_.queries;
    finding.seconds = static_cast<float>(seconds());
  };
  // One rank's findings are no copies of each other, so they can be tested side by side.
  std::vector<oracle::Print> prints(other.findings.records.size());
  data::parallel_for(prints.size(), [&](std::size_t row) {
    const oracle::Print print = referee_.likeness.print(other.findings.images[row]);
    if (!has_copy(print, other.findings.records[row].label))
      prints[row] = {print.views.row(0), print.sketches.row(0)};
  });
  for (std::size_t row = 0; row < prints.size(); ++row) {
    if (prints[row].views.size() == 0) continue;
    index(prints[row], other.findings.records[row].label);
    take(other.findings, row, findings_);
    ++funnel_.distinct;
  }
  for (std::size_t row = 0;
       row < other.unvetted.records.size() && unvetted_.images.pixels.size() < kMostUnvettedBytes;
       ++row)
    take(other.unvetted, row, unvetted_);
  funnel_.queries += other.funnel.queries;
  charge(other.class_queries);
  funnel_.failing += other.funnel.failing;
  funnel_.realistic += other.funnel.realistic;
  funnel_.labelled += other.funnel.labelled;
}

std::vector<std::size_t> Campaign::allowances(std::size_t batches, std::size_t size) const {
  std::size_t left =
      ceiling_ ? std::max<std::int64_t>(0, *ceiling_ - funnel_.queries) : batches * size;
  std::vector<std::size_t> shares;
  for (; left > 0 && shares.size() < batches; left -= shares.back())
    shares.push_back(std::min(size, left));
  return shares;
}

void run(Method& method, Campaign& campaign, data::Monitor& monitor,
         const std::function<void()>& between_rounds) {
  campaign.heed(&monitor);
  const std::shared_ptr<void> release(nullptr, [&](void*) { campaign.heed(nullptr); });
  for (;; method.step(campaign)) {
    const bool is_over = method.is_over(campaign);
    monitor.progress(
        "search", is_over ? 1 : std::min(0.99, campaign.spent()),
        fmt::format("{} queries, {} findings", data::with_commas(campaign.funnel().queries),
                    data::with_commas(campaign.funnel().distinct)));
    if (is_over || monitor.stop_requested()) return;
    if (between_rounds) between_rounds();
  }
}

}  // namespace faultline::search
