#include "engine/runs/earlier_search.hpp"

#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "data/results/json.hpp"
#include "engine/report/tables.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {

namespace {

Json hashes_of(const std::vector<FileHash>& files) {
  Json hashes = Json::array();
  for (const FileHash& file : files) hashes.push_back(file.sha256);
  return hashes;
}

/// What must not change within a run, by the name that the user knows it by.
std::map<std::string, Json> fixed_parts_of(const RunResult& run) {
  const OwnGenerator own = run.generator.own.value_or(OwnGenerator());
  std::map<std::string, Json> parts{
      {"the data",
       run.data.training_sha256.value_or("") + run.data.training_labels_sha256.value_or("")},
      {"--seed", run.seed},
      {"--strictness", run.referee.strictness},
      {"--referee", hashes_of(run.referee.files.value_or(std::vector<FileHash>()))},
      {"your own generator", own.sha256 + own.form}};
  for (const ModelInfo& model : run.models)
    parts["a model or its preprocessing"].push_back({hashes_of(model.files), model.preprocessing,
                                                     model.layout, model.input_size, model.output,
                                                     model.labels, model.resizing.value_or("")});
  for (const ModelInfo& model : run.models) {
    if (model.threshold && !value_named(model.guesses, "threshold"))
      parts["a threshold"].push_back(*model.threshold);
  }
  const Json settings = json_of(run.settings);
  for (const auto& [key, value] : settings.items()) {
    if (is_one_of(key, {"queries", "seconds", "coverage_goal", "max_findings"})) continue;
    std::string option = "--" + key;
    std::ranges::replace(option, '_', '-');
    parts[option] = value;
  }
  return parts;
}

}  // namespace

std::string identity_of(const RunResult& run) {
  return sha256_of_text(
      Json(fixed_parts_of(run)).dump(-1, ' ', false, Json::error_handler_t::replace));
}

bool has_program(const Measurement& run) {
  return std::ranges::any_of(run.models, [](const ModelInfo& model) {
    return model.files.empty() || model.format == "command";
  });
}

std::optional<EarlierSearch> EarlierSearch::in(const RunFolder& folder) {
  if (!std::filesystem::exists(folder.findings()) || !std::filesystem::exists(folder.summary()) ||
      folder.is_in_training())
    return {};
  return EarlierSearch(folder);
}

std::optional<std::string> EarlierSearch::difference_from(const RunResult& wanted,
                                                          const search::Runner& runner) const {
  if ((summary_.method == kGateMethod) != (wanted.method == kGateMethod)) return "the command";
  // A run without this hash is measured afresh.
  if (summary_.data.measuring_sha256 &&
      summary_.data.measuring_sha256 != wanted.data.measuring_sha256)
    return "the split that measures the models";
  std::map<std::string, Json> then = fixed_parts_of(summary_);
  std::map<std::string, Json> now = fixed_parts_of(wanted);
  for (const auto* parts : {&then, &now}) {
    for (const auto& [name, value] : *parts) {
      if (then[name] != now[name]) return name;
    }
  }
  if (is_answered_otherwise_by(runner)) return "a model's program";
  return {};
}

bool EarlierSearch::is_answered_otherwise_by(const search::Runner& runner) const {
  constexpr std::size_t kAskedAgain = 500;
  if (!has_program(summary_) || summary_.method == kGateMethod) return false;
  const data::Findings findings = data::load_findings(folder_.findings());
  const std::vector<std::size_t> rows = evenly_spaced(kAskedAgain, findings.records.size());
  if (rows.empty()) return false;
  std::vector<int> labels;
  labels.reserve(rows.size());
  for (const std::size_t row : rows) labels.push_back(findings.records[row].label);
  const search::ModelAnswers answers =
      runner.ask(data::select(findings.images, rows), labels).answers;
  for (std::size_t model = 0; model < answers.size(); ++model) {
    for (std::size_t place = 0; place < rows.size(); ++place) {
      if (answers[model][place].label != findings.records[rows[place]].predictions.at(model))
        return true;
    }
  }
  return false;
}

std::optional<Path> EarlierSearch::generator_file(const Path& given) const {
  const auto has = [&](const Path& path, const std::string& hash) {
    return std::filesystem::is_regular_file(path) && sha256_of_file(path) == hash;
  };
  const GeneratorInfo& used = summary_.generator;
  if (given.empty() ? used.sha256.empty() : has(given, used.sha256)) return given;
  // The run tuned what it was given, and kept that.
  if (has(given, used.given_sha256.value_or("")) && has(folder_.generator(), used.sha256))
    return folder_.generator();
  return {};
}

std::optional<RunResult> EarlierSearch::finished_result(const RunSettings& settings,
                                                        Job& job) const {
  std::ignore = state();  // Damaged findings are no finished run.
  const auto budgets = [](const RunSettings& of) {
    return std::tie(of.queries, of.seconds, of.coverage_goal, of.max_findings);
  };
  if (summary_.interrupted || !std::filesystem::exists(folder_.report()) ||
      !summary_.data.measuring_sha256 || has_program(summary_) ||
      budgets(summary_.settings) != budgets(settings))
    return {};
  job.say(folder_.path.native() + " is finished already. A larger budget would extend it.");
  RunResult result = summary_;
  result.report = folder_.report();
  return result;
}

search::SearchState EarlierSearch::state() const {
  search::SearchState state{summary_.funnel, data::load_findings(folder_.findings()),
                            folder_.read_unvetted().value_or(data::Findings()),
                            summary_.class_queries};
  for (std::size_t i = 0; i < std::min(summary_.spaces.size(), state.space_queries.size()); ++i)
    state.space_queries.at(i) = summary_.spaces[i].queries;
  for (data::Findings* part : {&state.findings, &state.unvetted}) {
    while (!part->records.empty() && part->records.back().query > state.funnel.queries)
      part->records.pop_back();
    part->images.pixels.resize(part->records.size() * part->images.shape.size());
  }
  if (std::ssize(state.findings.records) != state.funnel.distinct || state.funnel.queries < 0)
    throw InputError(folder_.path, "its summary does not count its findings", kCopyAgain);
  return state;
}

}  // namespace faultline
