#include "search/weaknesses/regressions.hpp"

#include "data/picture_reader.hpp"
#include "search/evaluator.hpp"
#include "search/weaknesses/trials.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kShownRealImages = 6;

}  // namespace

std::vector<std::int64_t> add_regressions(const Runner& runner, std::span<const Trial> trials,
                                          data::Findings& findings) {
  std::vector<std::int64_t> rows;
  if (trials.empty()) return rows;
  const data::Images images = images_of(trials, runner.real());
  std::vector<int> labels;
  for (const Trial& trial : trials) labels.push_back(runner.real().labels()[trial.row]);
  const Replies replies = runner.ask(images, labels);
  for (std::size_t place = 0; place < trials.size(); ++place) {
    // A photograph at the size of the findings may be answered otherwise than its file.
    if (!replies.answers[0][place].is_right || replies.answers[1][place].is_right) continue;
    data::Finding record{.label = labels[place],
                         .confidence = 1,
                         .origin = {.asked_class = labels[place],
                                    .source_row = static_cast<int>(trials[place].row),
                                    .edits = trials[place].edits}};
    add_answers(replies, place, record);
    rows.push_back(std::ssize(findings.records));
    findings.records.push_back(std::move(record));
    findings.images.append(images[place]);
  }
  return rows;
}

data::WeaknessImages images_of_loss(const oracle::RealQuestion& question,
                                    std::span<const oracle::AnswerPair> pairs,
                                    const data::Rows& rows, const data::ImageSource& source,
                                    bool shows_real, data::Rows& lost) {
  data::WeaknessImages own{.shape = source.shape(), .framing = source.file_framing()};
  for (const std::size_t place : Random(0).choose(pairs.size(), pairs.size())) {
    const oracle::AnswerPair& pair = pairs[place];
    if (question.label.value_or(pair.label) != pair.label) continue;
    const std::size_t row = rows[place];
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

}  // namespace faultline::search
