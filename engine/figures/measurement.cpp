#include "engine/figures/measurement.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/text.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/figures/kept_scores.hpp"
#include "engine/inputs/photos.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {

namespace {

/// Enough to tell near duplicates by.
constexpr data::ImageShape kThumbnail{24, 24, 3};

/// The decimals that were written, not those of the nearest double: 0.1307, not 0.13070000708.
std::vector<double> as_written(const std::vector<float>& values) {
  std::vector<double> list(values.size());
  std::ranges::transform(values, list.begin(), [](float value) {
    return parse_number(fmt::format("{}", value)).value_or(value);
  });
  return list;
}

Named<std::string> guesses_about(const oracle::Model& model) {
  const oracle::Card& card = model.card;
  const oracle::Network::Facts& facts = model.network->facts;
  const oracle::OutputMapping& mapping = model.mapping;
  Named<std::string> guesses;
  const bool takes_plain_pixels =
      facts.takes_unit_pixels || (facts.takes_integers && !facts.input_quantisation);
  if ((!card.scaling || card.guessed_scaling) && !takes_plain_pixels)
    guesses.emplace_back("preprocessing", model.scaling.describe());
  if (model.has_guessed_resizing)
    guesses.emplace_back("resizing", model.form.resizing.value_or(data::Resizing()).describe());
  if (facts.output_names.size() > 1 && (!card.output || card.guessed_output))
    guesses.emplace_back("output", quote(model.output_name(mapping.output)));
  if ((card.labels.empty() || card.guessed_labels) && !mapping.is_identity())
    guesses.emplace_back("class order",
                         fmt::format("outputs {}", fmt::join(mapping.columns, ", ")));
  if (mapping.is_lone && !mapping.cut)
    guesses.emplace_back("threshold", fmt::format("{}", mapping.threshold_of(0)));
  if (model.has_sigmoids && !card.outputs)
    guesses.emplace_back("answer", "the highest of a sigmoid for each class");
  return guesses;
}

}  // namespace

FileHash file_hash(const Path& path) {
  return {std::filesystem::absolute(path).lexically_normal(), sha256_of_file(path)};
}

ModelInfo model_info(const oracle::Model& model) {
  const auto& [range, mean, deviation, pixel_mean, bgr] = model.scaling;
  const auto [height, width, channels] = model.form.image;
  const oracle::Network::Facts& facts = model.network->facts;
  std::vector<FileHash> files(facts.files.size());
  std::ranges::transform(facts.files, files.begin(), file_hash);
  ModelInfo info{
      .name = model.title,
      .format = facts.format,
      .files = files,
      .preprocessing = model.scaling.describe(),
      .preprocessing_stated =
          (model.card.scaling && !model.card.guessed_scaling) || facts.takes_unit_pixels,
      .layout = std::string(oracle::kLayoutNames.at(static_cast<std::size_t>(model.form.layout))),
      .input_size = {height, width},
      .channels = channels == 1 ? "grey"
                  : bgr         ? "bgr"
                                : "rgb",
      .range = as_written({range})[0],
      .mean = as_written(mean),
      .std = as_written(deviation),
      .pixel_mean = !pixel_mean.empty(),
      .output = static_cast<int>(model.mapping.output),
      .outputs =
          std::string(oracle::kOutputKindNames.at(static_cast<std::size_t>(model.mapping.kind))),
      .labels = model.mapping.columns,
      .resizing =
          model.form.resizing ? std::optional(model.form.resizing->describe()) : std::nullopt,
      .guesses = guesses_about(model),
      .doubts = model.doubts};
  const oracle::OutputMapping& mapping = model.mapping;
  if (facts.output_names.size() > 1) info.output_name = model.output_name(mapping.output);
  if (mapping.is_lone || mapping.cut)
    info.threshold = as_written({mapping.threshold_of(mapping.cut.value_or(0))})[0];
  if (facts.fixed_batch > 0) info.batch = facts.fixed_batch;
  for (const auto& [name, text] : model.defects) info.defects.emplace_back(name, text);
  return info;
}

Measurement describe_inputs(const Inputs& inputs) {
  const auto& [dataset, models] = inputs;
  const auto [height, width, channels] = dataset.shape();
  Measurement result{{.path = std::filesystem::absolute(dataset.path).lexically_normal(),
                      .split = data::name_of(dataset.measuring_split()),
                      .images = static_cast<std::int64_t>(dataset.whole_measuring().count()),
                      .shape = {height, width, channels},
                      .class_names = dataset.class_names}};
  for (const oracle::Model& model : models) result.models.push_back(model_info(model));
  return result;
}

void warn_of_missing_answers(const oracle::Model& model, const Matrix& answers, Job& job) {
  for (const auto& [score, what] :
       {std::pair(oracle::kNotANumberScore, "NaN or infinity"),
        {oracle::kOtherOutputScore, "an output that is none of the data's classes"}}) {
    const int count = oracle::count_rows_of(answers, score);
    if (count == 0) continue;
    const std::string text =
        fmt::format("{} answers {} on {} of {} images. Those count as wrong.", model.title, what,
                    with_commas(count), with_commas(answers.rows()));
    // That is to be expected where the data has only some of a model's classes.
    score == oracle::kOtherOutputScore&& model.unread_outputs > std::ssize(model.mapping.columns)
        ? job.note(text)
        : job.warn(text);
  }
}

Answers answers_on(const std::vector<oracle::Model>& models, const data::ImageSet& set,
                   const data::Dataset& dataset, Job& job, std::optional<double> seconds,
                   const data::Journal& journal) {
  Answers answers;
  if (set.files.empty() && !dataset.holds_photos()) {
    answers = {
        {}, set.labels, data::DuplicateGroups::of(set), std::vector<std::size_t>(set.count())};
    std::iota(answers.rows.begin(), answers.rows.end(), 0);
    for (const oracle::Model& model : models)
      answers.log_probabilities.push_back(model.log_probabilities(set.images));
  } else {
    data::ImageSet thumbnails{data::Images::blank(kThumbnail, set.count()), set.labels, set.groups};
    std::vector<Matrix> scores;
    scores.reserve(models.size());
    for (const oracle::Model& model : models)
      scores.emplace_back(set.count(), model.mapping.columns.size());
    KeptScores kept(journal.part("measuring"), set.count(), models.size());
    const std::vector<std::size_t> rows =
        for_each_original(set, dataset, seconds, job, [&](std::size_t row, data::ImageView image) {
          std::ranges::copy(data::converted(image, kThumbnail).pixels,
                            thumbnails.images.writable(row).begin());
          const auto at = static_cast<Index>(row);
          const std::uint32_t checksum = data::checksum_of(image);
          if (kept.recall(at, checksum, scores)) return;
          for (std::size_t model = 0; model < models.size(); ++model)
            scores[model].row(at) = models[model].log_probabilities(image);
          kept.add(at, checksum, scores);
        });
    kept.save();
    if (rows.size() < set.count())
      job.note(fmt::format("The models were measured on {} of the {} real images.",
                           with_commas(std::ssize(rows)), with_commas(std::ssize(set.labels))));
    thumbnails = thumbnails.select(rows);
    answers = {{}, thumbnails.labels, data::DuplicateGroups::of(thumbnails), rows};
    for (Matrix& all : scores)
      answers.log_probabilities.emplace_back(std::exchange(all, {})(rows, Eigen::all));
  }
  for (std::size_t model = 0; model < models.size(); ++model)
    warn_of_missing_answers(models[model], answers.log_probabilities[model], job);
  return answers;
}

Measurement measurement_of(Measurement description, const Answers& measured) {
  const auto& [answers, labels, groups, rows] = measured;
  description.data.images = std::ssize(labels);
  description.data.pictures = groups.count;
  for (int second = 0; second < std::ssize(answers); ++second) {
    const Matrix& own = answers[second];
    ModelInfo& info = description.models[second];
    info.accuracy = oracle::accuracy(own, labels);
    info.not_a_number = oracle::count_rows_of(own, oracle::kNotANumberScore);
    info.other_output = oracle::count_rows_of(own, oracle::kOtherOutputScore);
    for (int first = 0; first < second; ++first) {
      const oracle::Flips flips = oracle::count_flips(answers[first], own, labels, groups);
      description.flips.push_back({first, second, flips.total(), flips.only_first_wrong,
                                   flips.only_second_wrong, flips.both_wrong_differently,
                                   flips.ties, flips.pictures_for_first, flips.pictures_for_second,
                                   flips.p_value()});
      if (flips.has_large_groups()) {
        const oracle::Interval drop = flips.by_image.interval();
        description.flips.back().interval_by_image = {drop.low, drop.high};
      }
    }
  }
  return description;
}

std::optional<Share> share_of(std::int64_t right, std::int64_t images, std::int64_t pictures) {
  if (images == 0) return {};
  const double value = static_cast<double>(right) / static_cast<double>(images);
  const auto evidence = static_cast<double>(std::min(images, pictures));
  const oracle::Interval interval = oracle::share_interval(value * evidence, evidence);
  return Share{value, interval.low, interval.high, right, images};
}

std::optional<Share> accuracy_of(const Matrix& scores, std::span<const int> labels,
                                 std::int64_t pictures) {
  std::int64_t right = 0;
  for (Index row = 0; row < scores.rows(); ++row)
    right += oracle::answer_of(scores, row) == labels[row] ? 1 : 0;
  return share_of(right, scores.rows(), pictures);
}

PairedOutcome outcome_of(const oracle::Flips& flips) {
  return {flips.p_value(), flips.favours_second()  ? "gain"
                           : flips.favours_first() ? "loss"
                                                   : "no gain"};
}

}  // namespace faultline
