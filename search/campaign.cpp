#include "search/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kDroppedKept = 24;
constexpr std::size_t kMostUnvettedBytes = 400 << 20;

/// Several models fail when they disagree, since one is then wrong whatever the label. One model
/// fails when it misses the class that was asked for.
bool is_failing(const std::vector<Matrix>& answers, Index row, int asked_class) {
  const int expected = answers.size() == 1 ? asked_class : top_class(answers[0], row);
  return std::ranges::any_of(answers,
                             [&](const Matrix& a) { return top_class(a, row) != expected; }) &&
         std::ranges::none_of(answers, [&](const Matrix& a) { return oracle::is_tie(a, row); });
}

}  // namespace

Campaign::Campaign(std::vector<const oracle::Classifier*> models, const oracle::Referee& referee,
                   std::vector<std::string> class_names, data::ImageShape shape,
                   data::Budget budget)
    : models_(std::move(models)),
      referee_(referee),
      budget_(budget),
      findings_{.class_names = std::move(class_names), .images = {shape, {}}},
      found_(findings_.class_names.size(), oracle::CopyIndex(referee.likeness.radius())) {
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
  const std::vector<oracle::Verdict> verdicts = referee_.assess(data::select(images, failing));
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
      const oracle::Print print = referee_.likeness.print(images[row]);
      // A copy is likeliest in the image's own class.
      const oracle::CopyIndex& own = found_[verdicts[i].label];
      if (!own.has_copy(print) && std::ranges::none_of(found_, [&](const auto& index) {
            return &index != &own && index.has_copy(print);
          })) {
        trial.prospects.push_back({row, verdicts[i]});
      }
    }
  }
  return trial;
}

void Campaign::commit(Trial& trial) {
  // Only what was found since the trial was examined is left to compare with.
  std::map<int, Index> first_unseen;
  const auto note_unseen = [&](std::int64_t row) {
    first_unseen.emplace(findings_.records[row].label, entries_[row]);
  };
  for (std::int64_t row = trial.findings_seen; row < funnel_.distinct; ++row) note_unseen(row);
  for (const Trial::Prospect& prospect : trial.prospects) {
    // Made again, since a print with all its shifts can take megabytes.
    const oracle::Print print = referee_.likeness.print(trial.candidates.images[prospect.row]);
    if (std::ranges::any_of(first_unseen, [&](const auto& unseen) {
          return found_[unseen.first].has_copy(print, unseen.second);
        })) {
      continue;
    }
    trial.outcomes[prospect.row] = Outcome::finding;
    entries_.push_back(found_[prospect.verdict.label].size());
    found_[prospect.verdict.label].add(print);
    store(trial, prospect.row, prospect.verdict, findings_);
    note_unseen(funnel_.distinct++);
  }
  for (std::size_t row = 0; row < trial.outcomes.size(); ++row) {
    const Outcome outcome = trial.outcomes[row];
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
    finding.predictions.push_back(top_class(answers, at));
    for (const float value : answers.row(at)) finding.probabilities.push_back(std::exp(value));
  }
  findings.images.append(trial.candidates.images[row]);
  findings.records.push_back(std::move(finding));
}

std::vector<std::size_t> Campaign::allowances(std::size_t batches, std::size_t size) const {
  std::size_t left =
      budget_.count ? std::max<std::int64_t>(0, *budget_.count - funnel_.queries) : batches * size;
  std::vector<std::size_t> shares;
  for (; left > 0 && shares.size() < batches; left -= shares.back())
    shares.push_back(std::min(size, left));
  return shares;
}

void run(Method& method, Campaign& campaign, data::Monitor& monitor) {
  for (;; method.step(campaign)) {
    const double spent = method.reached_goal() ? 1 : campaign.spent();
    monitor.progress(
        "search", spent,
        fmt::format("{} queries, {} findings", data::with_commas(campaign.funnel().queries),
                    data::with_commas(campaign.funnel().distinct)));
    if (spent >= 1 || monitor.stop_requested()) return;
  }
}

}  // namespace faultline::search
