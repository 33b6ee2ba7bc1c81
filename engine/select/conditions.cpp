#include "engine/select/conditions.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/class_names.hpp"
#include "engine/options/option.hpp"
#include "engine/runs/run_folder.hpp"
#include "gan/suitability.hpp"

namespace faultline {
namespace {

constexpr std::array<std::string_view, 4> kOwnSets{ranking::kRealSet, "posed", "generated",
                                                   ranking::kEditedSet};

ranking::TestSet findings_of(const RunFolder& run, const data::Dataset& dataset) {
  const data::ReviewedFindings found = run.read_findings();
  const std::vector<std::size_t> rows = found.trusted_rows();
  ranking::TestSet set = ranking::unrelated_images(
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

std::vector<ranking::TestSet> Conditions::given_sets(const Inputs& inputs, Job& job) const {
  const data::Dataset& dataset = inputs.dataset;
  std::vector<ranking::TestSet> all;
  for (const auto& [name, path] : sets_) {
    ranking::TestSet& given = all.emplace_back();
    if (const auto run = RunFolder::at(path)) {
      given = findings_of(*run, dataset);
    } else if (gan::is_generator_file(path)) {
      const gan::GeneratorFile file = gan::load_generator_for(path, dataset);
      given.generator = file.plain_generator(path);
      given.set =
          ranking::generated_set(file, options_.samples, Random(options_.seed).fork(name)).set;
      given.pictures = data::DuplicateGroups::none(given.set.count());
      given.referee = file.referee;
    } else {
      given.set = load_set_like(path, dataset, ranking::framing_of_sets(inputs), true,
                                options_.data, job, &given.is_of_unknown_search);
      given.pictures = data::DuplicateGroups::of(given.set);
    }
    if (given.set.count() == 0 && !given.generator)
      throw InputError(path, "it has no image whose label can be trusted", "Leave this --set out.");
    given.name = name;
  }
  return all;
}

data::EditRanges Conditions::ranges(data::ImageShape shape, bool is_for_field) const {
  data::EditRanges usual = data::usual_ranges(shape);
  if (expected_edits_.empty()) return is_for_field ? data::EditRanges() : usual;
  return data::chosen_ranges(usual, fmt::format("{}", fmt::join(expected_edits_, ",")));
}

bool Conditions::is_expected(const std::string& set, bool has_camera) const {
  if (has_camera && set == ranking::kFieldSet) return true;
  if (has_camera && set == ranking::kRealSet) return std::ranges::count(expected_sets_, set) > 0;
  return options_.expect.empty() || set == ranking::kRealSet ||
         std::ranges::count(expected_sets_, set) > 0 ||
         (set == ranking::kEditedSet && !expected_edits_.empty());
}

}  // namespace faultline
