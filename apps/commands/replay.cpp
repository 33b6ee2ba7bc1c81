#include <fmt/ranges.h>

#include "apps/cli/command.hpp"
#include "apps/figures/measurement.hpp"
#include "apps/figures/summary.hpp"
#include "apps/options/inputs.hpp"
#include "apps/runs/run_folder.hpp"
#include "data/error.hpp"
#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

std::vector<oracle::Model> own_models(const RunFolder& folder, std::size_t count) {
  std::vector<oracle::Card> cards;
  for (std::size_t model = 0; model < count; ++model) {
    cards.push_back(oracle::card_for(folder.card(model)));
    if (!cards.back().command.empty()) {
      throw InputError(folder.card(model), "it runs a command, and a run may be someone else's",
                       "Read it, and if you trust it, name the cards after RUN.");
    }
  }
  return oracle::load_models(cards, data::load_dataset(folder.findings()),
                             oracle::Purpose::predicting);
}

/// Findings are too hard to work out preprocessing from, so real data is used where it can be had.
std::vector<oracle::Model> other_models(const RunFolder& folder, const Json& summary,
                                        Arguments arguments,
                                        const std::vector<std::string>& classes, Console& console) {
  const Json data = recorded(summary, "/data/path");
  if (!arguments.has("data") && data.is_string() &&
      std::filesystem::exists(data.get<std::string>())) {
    arguments.set("data", data);
    if (const Json shape = recorded(summary, "/settings/shape"); shape.is_string())
      arguments.set("shape", shape);
  }
  std::vector<oracle::Card> cards = operand_cards(arguments, 1);
  if (arguments.has("data")) {
    Inputs inputs = load_inputs(arguments, console, cards);
    const std::vector<std::string>& names = inputs.dataset.class_names;
    if (names.size() != classes.size() ||
        (names != classes && std::ranges::is_permutation(names, classes)))
      throw InputError(inputs.dataset.path, "its classes, or their order, are not the run's",
                       "Give the run's own --data and --class-names.");
    return std::move(inputs.models);
  }
  for (oracle::Card& card : cards) card = card_as_in_run(card, folder.path, console);
  return oracle::load_models(cards, data::load_dataset(folder.findings()),
                             oracle::Purpose::predicting);
}

/// What has changed since the run that can change a model's answers.
std::vector<std::string> changes_since(const Json& summary, const Json& model, std::size_t place) {
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < model["files"].size(); ++i) {
    if (model["files"][i]["sha256"] !=
        recorded(summary, fmt::format("/models/{}/files/{}/sha256", place, i)))
      changes.push_back("the file " + model["files"][i]["path"].get<std::string>());
  }
  const Json machine = machine_json();
  for (const auto& [pointer, name] : {std::pair("/cpu_features", "the CPU's features"),
                                      {"/versions/onnxruntime", "ONNX Runtime's version"},
                                      {"/onnxruntime_optimisation", "its optimisation level"}}) {
    if (recorded(summary, pointer) != recorded(machine, pointer))
      changes.push_back(fmt::format("{} (then {}, now {})", name, recorded(summary, pointer).dump(),
                                    recorded(machine, pointer).dump()));
  }
  if (const Json device = recorded(summary, "/device");
      device.is_string() && device != machine["device"])
    changes.push_back(fmt::format("the device (then {})", device.dump()));
  return changes;
}

Exit run_replay(const Arguments& arguments, Console& console) {
  const RunFolder folder = RunFolder::existing(arguments.operands()[0]);
  const data::ReviewedFindings run = folder.read_findings();
  const data::Findings& findings = run.findings;
  const Json summary = folder.summary_if_any();
  const std::vector<std::size_t> usable = run.usable_rows();
  Json result{{"findings", findings.records.size()},
              {"usable", usable.size()},
              {"models", Json::array()},
              {"passed", true}};
  if (findings.records.empty()) {
    console.result("The run has no findings to replay.\n", result);
    return kDone;
  }
  const bool same = arguments.operands().size() == 1;
  const std::vector<oracle::Model> models =
      same ? own_models(folder, findings.model_names.size())
           : other_models(folder, summary, arguments, findings.class_names, console);
  std::string text;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Matrix answers = models[i].log_probabilities(findings.images);
    const auto wrong = std::ranges::count_if(usable, [&](std::size_t row) {
      return top_class(answers, static_cast<Index>(row)) != run.label(row);
    });
    Json entry = model_json(models[i]);
    entry["wrong"] = wrong;
    if (same) entry["name"] = findings.model_names[i];
    text += fmt::format("{} is wrong on {} of {} findings.", entry["name"].get<std::string>(),
                        data::with_commas(wrong), data::with_commas(std::ssize(usable)));
    if (same) {
      std::vector<Index> rows;
      for (Index row = 0; row < answers.rows(); ++row) {
        if (top_class(answers, row) != findings.records[row].predictions[i]) rows.push_back(row);
      }
      const std::vector<std::string> changes = changes_since(summary, entry, i);
      entry.update({{"changed", rows.size()}, {"changed_rows", rows}, {"differences", changes}});
      text += rows.empty() ? " Every answer is as in the run."
                           : fmt::format(" {} answers differ from the run's.",
                                         data::with_commas(std::ssize(rows)));
      if (!changes.empty())
        text += fmt::format(" Changed since then: {}.", fmt::join(changes, "; "));
    }
    if (entry[same ? "changed" : "wrong"] != 0) result["passed"] = false;
    result["models"].push_back(entry);
    text += "\n";
  }
  console.result(text, result);
  return result["passed"] == true ? kDone : kFailed;
}

}  // namespace

Command replay_command() {
  return {"replay",
          "RUN [MODEL...]",
          "Run stored findings again, on the run's models or on others.",
          1,
          1000,
          data_options(),
          run_replay,
          {"run", "run repaired.onnx"}};
}

}  // namespace faultline::apps
