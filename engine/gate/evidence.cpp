#include "engine/gate/evidence.hpp"

#include <set>

#include "data/picture_reader.hpp"
#include "search/evaluator.hpp"

namespace faultline {
namespace {

constexpr std::size_t kGateExamples = 50;
constexpr std::size_t kMostRealExamples = 300;
constexpr std::size_t kShownRealImages = 6;

/// Returns the rows that they get.
std::vector<std::int64_t> add_findings(const search::Runner& runner,
                                       std::span<const search::Trial> trials,
                                       data::Findings& findings) {
  std::vector<std::int64_t> rows;
  if (trials.empty()) return rows;
  const data::Images images = search::images_of(trials, runner.real());
  std::vector<int> labels;
  for (const search::Trial& trial : trials) labels.push_back(runner.real().labels()[trial.row]);
  const search::Replies replies = runner.ask(images, labels);
  for (std::size_t place = 0; place < trials.size(); ++place) {
    // A photograph at the size of the findings may be answered otherwise than its file.
    if (!replies.answers[0][place].is_right || replies.answers[1][place].is_right) continue;
    data::Finding record{.label = labels[place],
                         .confidence = 1,
                         .origin = {.asked_class = labels[place],
                                    .seed_index = static_cast<int>(trials[place].row),
                                    .edits = trials[place].edits}};
    search::add_answers(replies, place, record);
    rows.push_back(std::ssize(findings.records));
    findings.records.push_back(std::move(record));
    findings.images.append(images[place]);
  }
  return rows;
}

/// The images of one failed question. Its regressions go into `lost`, in a random order.
data::WeaknessImages images_of_loss(const oracle::RealQuestion& question,
                                    const RealComparison& real, const data::ImageSource& source,
                                    bool shows_real, data::Rows& lost) {
  data::WeaknessImages own{.shape = source.shape(), .framing = source.file_framing()};
  const std::vector<oracle::AnswerPair>& pairs = real.tally.pairs;
  for (const std::size_t place : Random(0).choose(pairs.size(), pairs.size())) {
    const oracle::AnswerPair& pair = pairs[place];
    if (question.label.value_or(pair.label) != pair.label) continue;
    const std::size_t row = real.answers.rows[place];
    if (shows_real && pair.loss() > 0) {
      lost.push_back(row);
      if (own.shown_rows.size() < kShownRealImages) {
        own.shown_rows.push_back(static_cast<int>(own.labels.size()));
        own.shown.append(source[row]);
      }
    }
    own.checksums.push_back(
        data::identity_checksum(source.listing(), row, own.framing.has_value()));
    own.labels.push_back(pair.label);
    own.edits.emplace_back();
    own.answers.push_back(pair.second);
    own.other_right.push_back(pair.first_is_right() ? 1 : 0);
  }
  return own;
}

}  // namespace

GateEvidence::GateEvidence(Testbed& testbed, GateRun& run) : images(run.found.images) {
  const search::Runner& runner = testbed.runner();
  const data::Dataset& dataset = testbed.inputs().dataset;
  const bool shows_real = may_show_real_images(dataset, testbed.options());
  findings = {dataset.class_names, runner.model_names(), {runner.real().shape(), {}}};
  for (std::size_t number = 0; const search::MeasuredClaim& claim : run.found.claims) {
    std::vector<search::Trial> chosen;
    for (const search::Trial& trial : claim.held_out) {
      if (claim.comparison.loss(trial) > 0 && chosen.size() < kGateExamples &&
          (shows_real || !trial.edits.is_empty()))
        chosen.push_back(trial);
    }
    run.found.list[number++].examples = add_findings(runner, chosen, findings);
  }

  std::set<std::size_t> kept;
  for (const oracle::RealQuestion& question : run.real.questions) {
    if (question.verdict() != GateVerdict::fail) continue;
    data::Rows lost;
    images.push_back(images_of_loss(question, run.real, runner.real(), shows_real, lost));
    std::vector<search::Trial> chosen;
    for (const std::size_t row : lost) {
      if (chosen.size() < kGateExamples && kept.size() < kMostRealExamples &&
          kept.insert(row).second)
        chosen.push_back({row});
    }
    Weakness& loss = run.summary.real_losses.emplace_back(question.as_weakness());
    loss.text = weakness_sentence(loss, names_of(testbed.inputs()));
    loss.examples = add_findings(runner, chosen, findings);
  }
}

}  // namespace faultline
