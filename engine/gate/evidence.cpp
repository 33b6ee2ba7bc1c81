#include "engine/gate/evidence.hpp"

#include "data/picture_reader.hpp"
#include "data/transforms.hpp"
#include "search/evaluator.hpp"

namespace faultline {
namespace {

constexpr std::size_t kGateExamples = 50;
constexpr std::size_t kMostRealExamples = 300;
constexpr std::size_t kShownRealImages = 6;

/// Returns the rows that they get.
std::vector<std::int64_t> add_findings(const Inputs& inputs, const data::Images& images,
                                       std::vector<data::Finding> records,
                                       data::Findings& findings) {
  for (const oracle::Model& model : inputs.models) {
    const Matrix answers = model.log_probabilities(images);
    for (Index row = 0; row < answers.rows(); ++row) search::add_answer(answers, row, records[row]);
  }
  std::vector<std::int64_t> rows;
  for (std::size_t row = 0; row < records.size(); ++row) {
    // A photograph at the size of the findings may be answered otherwise than its file.
    const data::Finding& record = records[row];
    if (record.predictions[0] != record.label || record.predictions[1] == record.label) continue;
    rows.push_back(std::ssize(findings.records));
    findings.records.push_back(record);
    findings.images.append(images[row]);
  }
  return rows;
}

data::Finding record_of(int label, std::size_t row, const data::Edits& edits = {}) {
  return {.label = label,
          .confidence = 1,
          .origin = {.asked_class = label, .seed_index = static_cast<int>(row), .edits = edits}};
}

data::Images pixels_of(const data::ImageSet& set, const data::Dataset& dataset,
                       data::ImageShape shape) {
  if (!set.is_listed()) return data::converted(set.images, shape);
  data::Images images{shape, {}};
  data::PictureReader(dataset).append_framed(
      set.files, dataset.framing.value_or(data::Framing{shape}), images);
  return images;
}

}  // namespace

GateEvidence::GateEvidence(const Inputs& inputs, bool shows_real, FoundWeaknesses& found)
    : findings{.class_names = inputs.dataset.class_names, .images = {found.shape, {}}},
      images(found.images) {
  const data::ImageSet& real = inputs.dataset.measuring();
  for (const oracle::Model& model : inputs.models) findings.model_names.push_back(model.title);
  for (std::size_t number = 0; const search::MeasuredClaim& claim : found.claims) {
    std::vector<search::Trial> chosen;
    std::vector<data::Finding> records;
    for (const search::Trial& trial : claim.held_out) {
      if (claim.comparison.loss(trial) <= 0 || chosen.size() == kGateExamples ||
          (trial.edits.is_empty() && !shows_real))
        continue;
      chosen.push_back(trial);
      records.push_back(record_of(real.labels[trial.row], trial.row, trial.edits));
    }
    found.list[number++].examples = add_findings(
        inputs, search::images_of(chosen, real.images, found.shape), records, findings);
  }
}

void GateEvidence::add_real_losses(const Inputs& inputs, bool shows_real,
                                   std::span<const RealQuestion> questions, const Answers& answers,
                                   const Tally& tally) {
  const data::Dataset& dataset = inputs.dataset;
  const data::ImageSet& real = dataset.whole_measuring();
  const std::size_t most = findings.records.size() + kMostRealExamples;
  std::vector<bool> is_kept(tally.pairs.size());
  for (const RealQuestion& question : questions) {
    if (question.verdict() != GateVerdict::fail) continue;
    Weakness& loss = real_losses.emplace_back(question.as_weakness());
    loss.text = weakness_sentence(loss, names_of(inputs));
    data::WeaknessImages& own = images.emplace_back(
        data::WeaknessImages{.shape = findings.images.shape, .framing = dataset.framing});
    std::vector<std::size_t> rows;
    std::vector<data::Finding> records;
    // In a random order, the first are a fair sample.
    for (const std::size_t place : Random(0).choose(tally.pairs.size(), tally.pairs.size())) {
      const oracle::AnswerPair& pair = tally.pairs[place];
      if (question.label.value_or(pair.label) != pair.label) continue;
      const std::size_t row = answers.rows[place];
      if (shows_real && pair.first == pair.label && pair.second != pair.label) {
        if (own.shown_rows.size() < kShownRealImages) {
          own.shown_rows.push_back(static_cast<int>(own.labels.size()));
          own.shown.append(pixels_of(real.select(std::array{row}), dataset, own.shape));
        }
        if (!is_kept[place] && rows.size() < kGateExamples && findings.records.size() < most) {
          is_kept[place] = true;
          rows.push_back(row);
          records.push_back(record_of(pair.label, row));
        }
      }
      own.checksums.push_back(data::identity_checksum(real, row, dataset.framing.has_value()));
      own.labels.push_back(pair.label);
      own.edits.emplace_back();
      own.answers.push_back(pair.second);
      own.other_right.push_back(pair.first == pair.label ? 1 : 0);
    }
    loss.examples =
        add_findings(inputs, pixels_of(real.select(rows), dataset, own.shape), records, findings);
  }
}

}  // namespace faultline
