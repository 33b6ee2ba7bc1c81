#include "search/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kDroppedKept = 24;
constexpr std::size_t kMostUnvettedBytes = 400 << 20;

}  // namespace

bool is_failing(const ModelAnswers& answers, std::size_t row) {
  const auto differs = [&](const auto& own) { return own[row].label != answers[0][row].label; };
  const auto is_near_tie = [&](const auto& own) { return own[row].is_near_tie; };
  return (answers.size() == 1 ? !answers[0][row].is_right
                              : std::ranges::any_of(answers, differs)) &&
         std::ranges::none_of(answers, is_near_tie);
}

void add_answers(const Replies& replies, std::size_t row, data::Finding& finding) {
  for (const auto& own : replies.answers) finding.predictions.push_back(own[row].label);
  for (const Matrix& scores : replies.log_probabilities) {
    for (const float value : scores.row(static_cast<Index>(row)))
      finding.probabilities.push_back(std::exp(value));
  }
}

Evaluator::Evaluator(const Runner& runner, const oracle::Referee& referee,
                     const std::vector<std::string>& class_names, Budget budget, const Path& folder)
    : runner_(runner),
      referee_(referee),
      budget_(budget),
      ceiling_(budget.count),
      findings_({class_names, runner.model_names(), {referee.shape(), {}}}, folder),
      unvetted_(findings_.slice(), folder),
      found_(class_names.size(), oracle::DuplicateIndex(referee.duplicate_radius())),
      class_queries_(class_names.size()) {}

EvaluatedBatch Evaluator::ask_models(Candidates candidates) const {
  EvaluatedBatch evaluated{.candidates = std::move(candidates), .findings_seen = findings_.size()};
  const auto& [images, origins] = evaluated.candidates;
  evaluated.outcomes.assign(origins.size(), Outcome::not_failing);
  std::vector<int> labels(origins.size());
  std::ranges::transform(origins, labels.begin(), &data::Origin::asked_class);
  if (!labels.empty()) evaluated.replies = runner_.ask(images, labels);
  return evaluated;
}

EvaluatedBatch Evaluator::evaluate(Candidates candidates) const {
  EvaluatedBatch evaluated = ask_models(std::move(candidates));
  std::vector<std::size_t> failing;
  for (std::size_t row = 0; row < evaluated.outcomes.size(); ++row) {
    if (is_failing(evaluated.replies.answers, row)) failing.push_back(row);
  }
  ask_referee(evaluated, failing);
  return evaluated;
}

void Evaluator::ask_referee(EvaluatedBatch& evaluated, std::span<const std::size_t> failing) const {
  const auto& [images, origins] = evaluated.candidates;
  const std::vector<oracle::Verdict> verdicts =
      referee_.assess(data::select(images, failing), oracle::Referee::Depth::until_refused);
  for (std::size_t i = 0; i < failing.size(); ++i) {
    const std::size_t row = failing[i];
    Outcome& outcome = evaluated.outcomes[row];
    if (!verdicts[i].realistic) {
      outcome = Outcome::unrealistic;
    } else if (!verdicts[i].sure || verdicts[i].label != origins[row].asked_class) {
      // The class that was asked for is no label, but a referee that contradicts it is in doubt.
      outcome = Outcome::unlabelled;
      if (verdicts[i].sure) evaluated.contradicted.push_back(row);
    } else {
      outcome = Outcome::near_duplicate;
      oracle::Fingerprints shifted = referee_.shifted_fingerprints(images[row]);
      if (has_duplicate(shifted, verdicts[i].label)) continue;
      evaluated.accepted.push_back(
          {row, verdicts[i],
           shifted.embeddings.rows() == 1 ? std::move(shifted) : oracle::Fingerprints()});
    }
  }
}

bool Evaluator::has_duplicate(const oracle::Fingerprints& shifted, int label,
                              std::size_t first) const {
  const oracle::DuplicateIndex::CropOf crop_of = [this](std::size_t row) {
    return referee_.fingerprints(findings_.image(row)).crops;
  };
  const oracle::DuplicateIndex& own = found_[label];
  return own.has_duplicate(shifted, crop_of, first) ||
         std::ranges::any_of(found_, [&](const auto& other) {
           return &other != &own && other.has_duplicate(shifted, crop_of, first);
         });
}

void Evaluator::index(const oracle::EmbeddingTable::Embedding& embedding, int label) {
  found_[label].add(embedding, findings_.size());
}

void Evaluator::charge(const SearchState& other) {
  std::ranges::transform(space_queries_, other.space_queries, space_queries_.begin(), std::plus{});
  const std::vector<std::int64_t>& class_queries = other.class_queries;
  for (std::size_t label = 0; label < std::min(class_queries.size(), class_queries_.size());
       ++label)
    class_queries_[label] += class_queries[label];
}

void Evaluator::commit(EvaluatedBatch& evaluated) {
  const auto query_at = [&](std::size_t row) {
    return funnel_.queries + static_cast<std::int64_t>(row) + 1;
  };
  // Only what was found since the batch was evaluated is left to compare with.
  for (EvaluatedBatch::Accepted& accepted_row : evaluated.accepted) {
    const oracle::Fingerprints shifted =
        accepted_row.shifted.embeddings.size() > 0
            ? std::move(accepted_row.shifted)
            : referee_.shifted_fingerprints(evaluated.candidates.images[accepted_row.row]);
    if (has_duplicate(shifted, accepted_row.verdict.label, evaluated.findings_seen)) continue;
    evaluated.outcomes[accepted_row.row] = Outcome::finding;
    index(shifted.embeddings.row(0), accepted_row.verdict.label);
    store(evaluated, accepted_row.row, accepted_row.verdict, query_at(accepted_row.row), findings_);
    ++funnel_.distinct;
  }
  for (std::size_t row = 0; row < evaluated.outcomes.size(); ++row) {
    const Outcome outcome = evaluated.outcomes[row];
    ++class_queries_.at(evaluated.candidates.origins[row].asked_class);
    ++space_queries_.at(static_cast<std::size_t>(evaluated.candidates.origins[row].space()));
    funnel_.failing += outcome > Outcome::not_failing ? 1 : 0;
    funnel_.realistic += outcome > Outcome::unrealistic ? 1 : 0;
    funnel_.labelled += outcome > Outcome::unlabelled ? 1 : 0;
    if (outcome == Outcome::not_failing || outcome == Outcome::finding) continue;
    data::Images& kept = dropped_.at(static_cast<std::size_t>(outcome));
    if (kept.count() < kDroppedKept) kept.append(evaluated.candidates.images[row]);
    if (keeps_unvetted_ && outcome != Outcome::near_duplicate &&
        !std::ranges::binary_search(evaluated.contradicted, row) &&
        unvetted_.pixel_bytes() < kMostUnvettedBytes)
      store(evaluated, row, {.label = evaluated.candidates.origins[row].asked_class}, query_at(row),
            unvetted_);
  }
  funnel_.queries += std::ssize(evaluated.outcomes);
}

void Evaluator::store(const EvaluatedBatch& evaluated, std::size_t row,
                      const oracle::Verdict& verdict, std::int64_t query,
                      data::FindingStore& findings) const {
  data::Finding finding{.label = verdict.label,
                        .confidence = verdict.confidence,
                        .query = query,
                        .seconds = static_cast<float>(seconds()),
                        .origin = evaluated.candidates.origins[row]};
  if (sources_ && finding.origin.source_row >= 0)
    finding.origin.source = sources_->name(finding.origin.source_row);
  add_answers(evaluated.replies, row, finding);
  findings.add(evaluated.candidates.images[row], std::move(finding));
}

void Evaluator::add_examples(Candidates candidates, int wrong, int right, std::size_t most) {
  EvaluatedBatch batch = ask_models(std::move(candidates));
  const ModelAnswers& answers = batch.replies.answers;
  for (std::size_t row = 0; row < batch.outcomes.size() && most > 0; ++row) {
    const bool other_is_right = right >= std::ssize(answers) || answers[right][row].is_right;
    if (!is_failing(answers, row) || answers[wrong][row].is_right || !other_is_right) continue;
    batch.accepted.clear();
    ask_referee(batch, std::array{row});
    if (batch.accepted.empty()) continue;
    const oracle::Verdict& verdict = batch.accepted[0].verdict;
    index(referee_.fingerprints(batch.candidates.images[row]).embeddings.row(0), verdict.label);
    store(batch, row, verdict, funnel_.queries, findings_);
    for (std::int64_t* count :
         {&funnel_.failing, &funnel_.realistic, &funnel_.labelled, &funnel_.distinct})
      ++*count;
    --most;
  }
}

void Evaluator::resume(const SearchState& earlier, double seconds) {
  constexpr std::size_t kAtOnce = 1024;
  funnel_ = earlier.funnel;
  charge(earlier);
  const data::ImageView images = earlier.findings.images;
  for (std::size_t first = 0; first < images.count(); first += kAtOnce) {
    const data::ImageView some = images.slice(first, std::min(kAtOnce, images.count() - first));
    const Matrix embeddings = referee_.fingerprints(some).embeddings;
    for (Index i = 0; i < embeddings.rows(); ++i) {
      const data::Finding& finding = earlier.findings.records[first + i];
      index(embeddings.row(i), finding.label);
      findings_.add(some[i], finding);
    }
  }
  for (std::size_t row = 0; const data::Finding& failure : earlier.unvetted.records)
    unvetted_.add(earlier.unvetted.images[row++], failure);
  clock_ = Stopwatch(seconds);
}

void Evaluator::absorb(const SearchState& other) {
  const auto take = [&](const data::Findings& source, std::size_t row, data::FindingStore& target) {
    data::Finding finding = source.records[row];
    finding.query += funnel_.queries;
    finding.seconds = static_cast<float>(seconds());
    target.add(source.images[row], std::move(finding));
  };
  // One rank's findings are no near duplicates of each other, so they can be tested side by side.
  std::vector<RowVector> distinct(other.findings.records.size());
  parallel_for(distinct.size(), [&](std::size_t row) {
    const oracle::Fingerprints shifted = referee_.shifted_fingerprints(other.findings.images[row]);
    if (!has_duplicate(shifted, other.findings.records[row].label))
      distinct[row] = shifted.embeddings.row(0);
  });
  for (std::size_t row = 0; row < distinct.size(); ++row) {
    if (distinct[row].size() == 0) continue;
    index(distinct[row], other.findings.records[row].label);
    take(other.findings, row, findings_);
    ++funnel_.distinct;
  }
  for (std::size_t row = 0;
       row < other.unvetted.records.size() && unvetted_.pixel_bytes() < kMostUnvettedBytes; ++row)
    take(other.unvetted, row, unvetted_);
  funnel_.queries += other.funnel.queries;
  charge(other);
  funnel_.failing += other.funnel.failing;
  funnel_.realistic += other.funnel.realistic;
  funnel_.labelled += other.funnel.labelled;
}

std::vector<std::size_t> Evaluator::batch_budgets(std::size_t batches, std::size_t size) const {
  std::size_t left = queries_left();
  std::vector<std::size_t> shares;
  for (; left > 0 && shares.size() < batches; left -= shares.back())
    shares.push_back(std::min(size, left));
  return shares;
}

void run(Method& method, Evaluator& evaluator, Monitor& monitor,
         const std::function<void()>& between_rounds) {
  evaluator.set_monitor(&monitor);
  const std::shared_ptr<void> release(nullptr, [&](void*) { evaluator.set_monitor(nullptr); });
  for (;; method.step(evaluator)) {
    const bool is_over = method.is_over(evaluator);
    monitor.progress("search", is_over ? 1 : std::min(0.99, evaluator.spent()),
                     fmt::format("{} queries, {} findings", with_commas(evaluator.funnel().queries),
                                 with_commas(evaluator.funnel().distinct)));
    if (is_over || monitor.stop_requested()) return;
    if (between_rounds) between_rounds();
  }
}

}  // namespace faultline::search
