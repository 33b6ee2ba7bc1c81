#include "engine/select/conditions.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/class_names.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/options/option.hpp"
#include "engine/runs/run_folder.hpp"
#include "gan/suitability.hpp"

namespace faultline {
namespace {

constexpr float kLeastStrength = 0.4F;
constexpr std::array<std::string_view, 4> kOwnSets{kRealSet, "posed", "generated", kEditedSet};

TestSet unrelated_images(std::string name, data::ImageSet set) {
  const std::size_t count = set.count();
  return {std::move(name), std::move(set), data::DuplicateGroups::none(count)};
}

data::ImageSet vetted(const data::ImageSet& set, const gan::GeneratorFile& file) {
  return set.select(
      file.referee.confirmed_rows({data::converted(set.images, file.shape), set.labels}));
}

TestSet findings_of(const RunFolder& run, const data::Dataset& dataset) {
  const data::ReviewedFindings found = run.read_findings();
  const std::vector<std::size_t> rows = found.trusted_rows();
  TestSet set = unrelated_images(
      "", data::as_classes_of(found.select(rows), found.findings.class_names, dataset, run.path));
  for (const std::size_t row : rows)
    set.searched_answers.push_back(found.findings.records[row].predictions);
  return set;
}

}  // namespace

Conditions::Conditions(const SelectOptions& options) : options_(options) {
  const auto is_set = [&](const std::string& name) {
    return std::ranges::count(kOwnSets, name) > 0 ||
           std::ranges::count(sets_, name, &std::pair<std::string, Path>::first) > 0;
  };
  for (const std::string& text : options.sets) {
    const std::size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    if (equals == std::string::npos || name.empty() || equals + 1 == text.size() ||
        name.find(',') != std::string::npos)
      throw invalid_value("set", text, "a name and a path, such as night=night-photos");
    if (is_set(name))
      throw InputError("--set", fmt::format("the name {} is taken", quote(name)),
                       "Give each set a name of its own.");
    sets_.emplace_back(name, text.substr(equals + 1));
  }
  for (const std::string& part : split(options.expect, ",")) {
    const std::string word(trim(part));
    if (!is_set(word) && data::sides_named(lower(word.substr(0, word.find('=')))).empty() &&
        std::ranges::count(data::own_edits(), word, &OwnEdit::name) == 0)
      throw invalid_value("expect", word,
                          "an edit such as blur or exposure-, or the name of a set");
    (is_set(word) ? expected_sets_ : expected_edits_).push_back(word);
  }
}

std::vector<TestSet> Conditions::given_sets(const Inputs& inputs, Job& job) const {
  const data::Dataset& dataset = inputs.dataset;
  std::vector<TestSet> all;
  for (const auto& [name, path] : sets_) {
    TestSet& given = all.emplace_back();
    if (const auto run = RunFolder::at(path)) {
      given = findings_of(*run, dataset);
    } else if (gan::is_generator_file(path)) {
      const gan::GeneratorFile file = gan::load_generator_for(path, dataset);
      given.generator = file.plain_generator(path);
      given.set = generated_set(file, options_.samples, Random(options_.seed).fork(name)).set;
      given.pictures = data::DuplicateGroups::none(given.set.count());
      given.referee = file.referee;
    } else {
      given.set = load_set_like(path, dataset, framing_of_sets(inputs), true, options_.data, job,
                                &given.is_of_unknown_search);
      given.pictures = data::DuplicateGroups::of(given.set);
    }
    if (given.set.count() == 0 && !given.generator)
      throw InputError(path, "it has no image whose label can be trusted", "Leave this --set out.");
    given.name = name;
  }
  return all;
}

data::EditRanges Conditions::ranges(data::ImageShape shape) const {
  data::EditRanges usual = data::usual_ranges(shape);
  if (expected_edits_.empty()) return usual;
  return data::chosen_ranges(usual, fmt::format("{}", fmt::join(expected_edits_, ",")));
}

bool Conditions::is_expected(const std::string& set) const {
  return options_.expect.empty() || set == kRealSet ||
         std::ranges::count(expected_sets_, set) > 0 ||
         (set == kEditedSet && !expected_edits_.empty());
}

data::Framing framing_of_sets(const Inputs& inputs) {
  return inputs.dataset.measuring().is_listed() ? inputs.framing()
                                                : data::Framing{inputs.dataset.shape()};
}

std::optional<std::string> unfit_to_rank(const gan::Generator& generator,
                                         const oracle::CnnReferee& referee,
                                         const std::vector<oracle::Model>& models,
                                         double best_accuracy) {
  if (auto weakness = gan::generator_weakness(generator, models, best_accuracy)) return weakness;
  if (gan::is_weak(referee.calibration))
    return "The referee is too weak to vouch for generated images";
  return {};
}

TestSet posed_set(const TestSet& real, const gan::GeneratorFile* file, std::size_t count,
                  const Random& random) {
  // Only a referee can vouch that an image in a wide pose keeps its label.
  data::ImageSet posed = data::randomly_posed(
      data::sample_of(real.set.select(real.pictures.first_rows()), count, random),
      file != nullptr ? data::kWidePose : data::kMildPose, random.fork("poses"));
  posed.files.clear();  // They hold the pictures before the pose.
  return unrelated_images("posed", file != nullptr ? vetted(posed, *file) : posed);
}

TestSet generated_set(const gan::GeneratorFile& file, std::size_t count, Random random) {
  return unrelated_images("generated",
                          vetted(file.plain_generator("").sample(count, random), file));
}

TestSet edited_set(const TestSet& real, const data::EditRange& range, std::size_t count,
                   Random random) {
  const std::vector<std::size_t> firsts = real.pictures.first_rows();
  std::vector<std::size_t> rows = random.choose(count, firsts.size());
  TestSet edited{.name = range.words(), .pictures = {.count = real.pictures.count}};
  std::vector<data::Edits> edits(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    edited.pictures.of_row.push_back(static_cast<int>(rows[i]));
    rows[i] = firsts[rows[i]];
    range.set_share(random.uniform(kLeastStrength, 1), edits[i]);
    edits[i].seed = static_cast<std::uint32_t>(random.bits());
  }
  const data::ImageSet sources = real.set.select(rows);
  edited.set = {data::edited(sources.images, edits), sources.labels};
  return edited;
}

}  // namespace faultline
