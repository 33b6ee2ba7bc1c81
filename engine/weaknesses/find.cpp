#include "engine/weaknesses/find.hpp"

#include <cmath>
#include <set>

#include "data/imagenet.hpp"
#include "data/picture_reader.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/report/undecided_words.hpp"
#include "engine/weaknesses/edit_table.hpp"
#include "engine/weaknesses/learned.hpp"
#include "oracle/graph/runtime.hpp"
#include "search/weaknesses/learned.hpp"

namespace faultline {
namespace {

constexpr std::int64_t kSmallImageQueries = 100'000;
constexpr std::int64_t kLargeImageQueries = 20'000;
constexpr std::size_t kSmallImageArea = std::size_t{160} * 160;
constexpr std::size_t kShownImages = 6;
/// No weakness of a class with fewer images could be confirmed.
constexpr std::size_t kFewestToSearchAlone = 10;
constexpr int kThumbnailSide = 14;
constexpr std::size_t kMappedImages = 200;

/// Without the digits that only come from multiplying floats.
double strength_at(const data::EditRange& range, double share) {
  return std::round(1000 * share * std::abs(range.limit)) / 1000;
}

Condition condition_of(const data::EditRange& range, double low, double high) {
  return {range.name(), range.side(), strength_at(range, low), strength_at(range, high),
          range.unit()};
}

std::vector<Condition> conditions_of(const search::Rule& rule, const data::EditRanges& ranges,
                                     const data::Dataset& dataset) {
  std::vector<Condition> conditions;
  conditions.reserve(rule.condition_count());
  for (const auto& [range, low, high] : rule.edits)
    conditions.push_back(condition_of(ranges[range], low, high));
  if (rule.learned) conditions.push_back({.edit = data::kLearnedEdit});
  if (rule.column) {
    const data::Column& column = dataset.columns[rule.column->column];
    conditions.push_back({.column = column.name, .value = column.values[rule.column->value]});
  }
  return conditions;
}

Weakness weakness_of(const search::MeasuredClaim& claim, const search::WeaknessSetup& setup,
                     const data::Dataset& dataset) {
  const search::Rule& rule = claim.rule;
  const oracle::Interval& drop = claim.decision.interval;
  Weakness weakness{.model = claim.comparison.weaker,
                    .classes = rule.classes,
                    .conditions = conditions_of(rule, setup.ranges, dataset),
                    .look_alikes = !rule.look_alikes.empty(),
                    .accuracy = claim.counts.other_accuracy() - drop.value,
                    .other_accuracy = claim.counts.other_accuracy(),
                    .interval = {drop.low, drop.high},
                    .least_drop = claim.decision.allowed,
                    .images = claim.counts.total,
                    .answer = claim.answer};
  // A step's drop is weighted by class, and its counts are not.
  weakness.accuracy =
      claim.held_out.empty() ? std::clamp(weakness.accuracy, 0.0, 1.0) : claim.counts.accuracy();
  if (setup.models.size() > 1) weakness.other_model = claim.comparison.other;
  if (rule.learned && !claim.held_out.empty())
    weakness.conditions[0].words = learned_words(claim, setup);
  for (std::size_t i = 0; i < claim.curves.size(); ++i) {
    const data::EditRange& range = setup.ranges[rule.edits[i].range];
    std::vector<StrengthStep>& curve = weakness.conditions[i].curve.emplace();
    for (const auto& [low, high, counts, pictures] : claim.curves[i])
      curve.push_back({strength_at(range, low), strength_at(range, high), counts.accuracy(),
                       counts.other_accuracy(), pictures});
  }
  for (const search::Rule& other : claim.related)
    weakness.related.push_back(conditions_of(other, setup.ranges, dataset));
  return weakness;
}

/// The mean change about mid grey, and the mean size of the change. Each is stretched to be seen.
data::Images change_maps(std::span<const search::Trial> trials, data::ImageView real,
                         data::ImageShape shape) {
  Matrix maps = Matrix::Zero(2, static_cast<Index>(shape.size()));
  for (const search::Trial& trial : trials.first(std::min(kMappedImages, trials.size()))) {
    const Matrix pair = data::to_planar(
        search::images_of(std::array{trial, search::Trial{trial.row}}, real, shape));
    maps.row(0) += pair.row(0) - pair.row(1);
    maps.row(1) += (pair.row(0) - pair.row(1)).cwiseAbs();
  }
  maps /= std::max(1e-6F, maps.maxCoeff());
  maps.row(0) = maps.row(0).array() / 2 + 0.5F;
  return data::from_planar(maps, shape);
}

data::WeaknessImages images_of(const search::MeasuredClaim& claim,
                               const search::WeaknessSetup& setup, const data::Dataset& dataset,
                               bool shows_real) {
  const data::Images& real = setup.images.images;
  data::WeaknessImages images{.shape = setup.shape, .framing = dataset.framing};
  std::vector<search::Trial> shown;
  for (const search::Trial& trial : claim.held_out) {
    // The trials are in random order, so the first are a fair sample.
    if (claim.comparison.loss(trial) > 0 && shown.size() < kShownImages &&
        (shows_real || !trial.edits.is_empty())) {
      images.shown_rows.push_back(static_cast<int>(images.labels.size()));
      shown.push_back(trial);
    }
    images.checksums.push_back(
        data::identity_checksum(setup.images, trial.row, dataset.framing.has_value()));
    images.labels.push_back(setup.images.labels[trial.row]);
    images.edits.push_back(trial.edits);
    images.answers.push_back(trial.answers[claim.comparison.weaker]);
    images.other_right.push_back(trial.is_right[claim.comparison.other] ? 1 : 0);
  }
  images.shown = search::images_of(shown, real, setup.shape);
  for (search::Trial& trial : shown) trial.edits = {};
  if (claim.rule.learned) images.change_maps = change_maps(claim.held_out, real, setup.shape);
  if (shows_real && claim.rule.has_edits())
    images.shown_sources = search::images_of(shown, real, setup.shape);
  return images;
}

std::string needs_of(const search::MeasuredClaim& claim, const SearchOptions& options,
                     const search::WeaknessSetup& setup, const FoundWeaknesses& found,
                     const Names& names) {
  const auto& [pictures, times] = claim.needs;
  if (!times) return pictures_needed(pictures, claim.rule.classes, names, "--max-drop");
  if (options.budget.seconds && found.budget < found.asked_queries)
    return time_needed(*times * *options.budget.seconds);
  return queries_needed(std::llround(*times * static_cast<double>(found.budget)),
                        setup.tests_only_last ? "--queries" : "--edit-queries");
}

}  // namespace

Matrix thumbnail_features(data::ImageView images) {
  const Matrix pixels =
      data::to_planar(data::converted(images, data::fitted(images.shape, kThumbnailSide)));
  return pixels.rowwise() - pixels.colwise().mean();
}

Features look_alike_features(const gan::GeneratorFile* file) {
  if (file == nullptr) return thumbnail_features;
  return [file](data::ImageView images) { return file->referee.features(images); };
}

Names names_of(const Inputs& inputs) {
  Names names{.classes = data::readable_names(inputs.dataset.class_names)};
  for (const oracle::Model& model : inputs.models) names.models.push_back(model.title);
  return names;
}

data::ImageShape editing_shape(const Inputs& inputs) {
  const data::ImageShape own = inputs.dataset.shape();
  if (inputs.dataset.framing) return own;
  data::ImageShape taken{1, 1, own.channels};
  for (const oracle::Model& model : inputs.models) {
    // Such a model sees something else when the image is scaled for it beforehand.
    if (model.form.resizing) return own;
    taken.height = std::max(taken.height, model.form.image.height);
    taken.width = std::max(taken.width, model.form.image.width);
  }
  // Edits at another aspect than the data's would turn and shear it wrongly.
  const data::ImageShape fitted = data::fitted(own, std::max(taken.height, taken.width));
  return fitted == taken ? taken : own;
}

data::EditRanges edit_ranges(const SearchOptions& options, data::ImageShape shape) {
  data::EditRanges usual = data::usual_ranges(shape);
  const std::string& pose = options.method.pose;
  for (data::EditRange& range : usual) {
    if (range.edit > data::Edit::shear || !range.own.empty() || pose == "wide") continue;
    const data::PoseRange mild = pose == "mild" ? data::kMildPose : data::PoseRange();
    const float most = range.edit == data::Edit::rotate ? mild.rotation
                       : range.edit == data::Edit::zoom || range.edit == data::Edit::shear
                           ? 100 * mild.zoom
                           : 100 * mild.shift;
    range.limit = std::copysign(most, range.limit);
  }
  return data::chosen_ranges(usual, options.weaknesses.edits);
}

std::int64_t usual_weakness_queries(const Inputs& inputs) {
  return std::max(
      editing_shape(inputs).area() <= kSmallImageArea ? kSmallImageQueries : kLargeImageQueries,
      kFewestQueriesPerClass *
          std::ranges::count_if(
              inputs.dataset.measuring().rows_by_class(inputs.dataset.class_count()),
              [](const auto& rows) { return rows.size() >= kFewestToSearchAlone; }));
}

bool may_show_real_images(const data::Dataset& dataset, const SearchOptions& options) {
  const data::Split split = dataset.measuring_split();
  return options.show_sources || dataset.has_unseen_split() || split == data::Split::test ||
         split == data::Split::validation;
}

oracle::Allowances allowances_for(const std::vector<oracle::Model>& models,
                                  const WeaknessOptions& options) {
  const auto later = std::span(models).subspan(1);
  const bool is_conversion =
      !later.empty() &&
      (options.change == "auto" ? std::ranges::all_of(later, &oracle::Model::is_conversion)
                                : options.change == "conversion");
  return {.change = is_conversion ? oracle::Change::conversion : oracle::Change::retraining,
          .group_drop = options.least_drop};
}

search::WeaknessSetup weakness_setup(const Inputs& inputs, const SearchOptions& options,
                                     Budget budget, const Scope& scope) {
  const data::Dataset& dataset = inputs.dataset;
  const data::ImageShape shape = editing_shape(inputs);
  std::vector<double> class_sizes;
  if (dataset.whole_measuring().count() > dataset.measuring().count()) {
    for (const auto& rows : dataset.whole_measuring().rows_by_class(dataset.class_count()))
      class_sizes.push_back(static_cast<double>(rows.size()));
  }
  return {.models = classifiers_of(inputs.models),
          .images = dataset.measuring(),
          .shape = shape,
          .ranges = edit_ranges(options, shape),
          .budget = budget,
          .seed = static_cast<std::uint64_t>(options.seed),
          .most_conditions = options.weaknesses.conditions,
          .allowances = allowances_for(inputs.models, options.weaknesses),
          .tests_only_last = scope.tests_only_last,
          .class_sizes = class_sizes,
          .is_waived = scope.is_waived,
          .edits_on_device = oracle::is_on_gpu()};
}

void add_open_claims(const Inputs& inputs, const SearchOptions& options,
                     const search::WeaknessSetup& setup, const search::Outcomes& outcomes,
                     FoundWeaknesses& found) {
  const Names names = names_of(inputs);
  for (const search::MeasuredClaim& claim : outcomes.undecided)
    found.undecided.push_back(undecided_of(weakness_of(claim, setup, inputs.dataset),
                                           needs_of(claim, options, setup, found, names), names));
  for (const search::MeasuredClaim& claim : outcomes.tolerated) {
    Weakness& drop = found.tolerated.emplace_back(weakness_of(claim, setup, inputs.dataset));
    drop.text = tolerated_sentence(drop, names);
  }
}

std::string learned_words(const search::MeasuredClaim& claim, const search::WeaknessSetup& setup) {
  std::vector<data::LearnedEdit> edits;
  edits.reserve(claim.held_out.size());
  for (const search::Trial& trial : claim.held_out) edits.push_back(trial.edits.learned);
  const data::Images maps = change_maps(claim.held_out, setup.images.images, setup.shape);
  const Matrix change =
      data::to_planar(data::converted(maps[0], {data::kFieldSide, data::kFieldSide, 1}));
  return data::describe(edits, change.row(0).array() - 0.5F);
}

void describe_claims(const Inputs& inputs, const SearchOptions& options,
                     const search::WeaknessSetup& setup, FoundWeaknesses& found) {
  const data::Dataset& dataset = inputs.dataset;
  const Names names = names_of(inputs);
  found.list.clear();
  found.images.clear();
  for (const search::MeasuredClaim& claim : found.claims) {
    Weakness& weakness = found.list.emplace_back(weakness_of(claim, setup, dataset));
    weakness.text = weakness_sentence(weakness, names);
    found.images.push_back(
        images_of(claim, setup, dataset, may_show_real_images(dataset, options)));
  }
}

FoundWeaknesses find_weaknesses(const Inputs& inputs, const SearchOptions& options, Budget budget,
                                const Features& embed, Job& job, const data::Journal& journal,
                                const Scope& scope) {
  const data::Dataset& dataset = inputs.dataset;
  const std::int64_t asked = budget.count.value_or(0);
  search::WeaknessSetup setup = weakness_setup(inputs, options, budget, scope);
  setup.embed = embed;
  setup.journal = journal.part("named");
  if (wants_learned_edits(options, asked)) setup.significance -= search::kLearnedSignificance;
  search::Weaknesses searched = search::find_weaknesses(setup, job);
  if (job.stop_requested()) return {};

  WeaknessSearch tried{searched.queries, searched.searched_images, searched.held_out_pictures,
                       searched.claims};
  for (const data::EditRange& range : setup.ranges)
    tried.edits.push_back(condition_of(range, 0, 1));
  for (const data::Column& column : dataset.columns) tried.columns.push_back(column.name);
  add_edit_table(searched, setup, tried);
  tried.drop_ruled_out = searched.drop_ruled_out;
  if (inputs.models.size() > 1)
    tried.change =
        setup.allowances.change == oracle::Change::conversion ? "conversion" : "retraining";
  std::vector<std::set<int>> pictures(dataset.class_count());
  for (std::size_t row = 0; row < searched.pictures.size(); ++row)
    pictures[setup.images.labels[row]].insert(searched.pictures[row]);

  FoundWeaknesses found{
      .claims = std::move(searched.confirmed),
      .search = std::move(tried),
      .ranges = setup.ranges,
      .shape = setup.shape,
      .budget = searched.budget,
      .asked_queries = asked,
      .queries_per_second = static_cast<double>(searched.queries) / searched.seconds,
      .journal = journal};
  for (const std::set<int>& own : pictures)
    found.class_pictures.push_back(static_cast<int>(own.size()));
  describe_claims(inputs, options, setup, found);
  add_open_claims(inputs, options, setup, searched, found);
  return found;
}

}  // namespace faultline
