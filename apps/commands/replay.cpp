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

/// It gives the models their images' shape and classes.
data::Dataset dataset_of(const RunFolder& folder, const data::Findings& findings) {
  data::ImageSet set{findings.images, {}};
  for (const data::Finding& finding : findings.records) set.labels.push_back(finding.label);
  return {.path = folder.path,
          .class_names = findings.class_names,
          .splits = {{data::Split::whole, std::move(set)}},
          .holds_findings = true};
}

/// A run may be someone else's, so its cards lead to code only where the user names the file too.
std::vector<oracle::Card> own_cards(const RunFolder& folder, const Json& summary, std::size_t count,
                                    const Arguments& arguments) {
  std::vector<oracle::Card> cards;
  for (std::size_t model = 0; model < count; ++model) {
    cards.push_back(oracle::card_for(folder.card(model)));
    cards.back().trust = oracle::Trust::data_only;
  }
  for (const std::string& file : arguments.texts("model")) {
    const std::string hash = data::sha256_of_file(file);
    bool is_known = false;
    for (std::size_t model = 0; model < count; ++model) {
      oracle::Card& card = cards[model];
      std::error_code absent;
      const bool is_moved =
          recorded(summary, fmt::format("/models/{}/files/0/sha256", model)) == hash;
      if (is_moved) card.path = file;
      if (equivalent(Path(file), card.source, absent)) {
        card = oracle::card_for(file);
      } else if (equivalent(Path(file), card.path, absent)) {
        card.trust = oracle::Trust::named;
      } else {
        continue;
      }
      is_known = true;
    }
    if (!is_known)
      throw InputError(file, "it is none of the run's models",
                       "To test another model, name it after RUN, without --model.");
  }
  for (const oracle::Card& card : cards) {
    if (!card.command.empty() && card.trust == oracle::Trust::data_only)
      throw InputError(card.source, "it runs a command, and a run may be someone else's",
                       "Read it, and if you trust it, name it with --model.");
    if (card.command.empty() && !exists(card.path))
      throw InputError(
          card.source,
          fmt::format("its model, {}, is not there", data::quote(card.path.filename().native())),
          "Say where it is now, with --model FILE.");
  }
  return cards;
}

/// Findings are too hard to work out preprocessing from, so real data is used where it can be had.
std::vector<oracle::Model> other_models(const RunFolder& folder, const Json& summary,
                                        Arguments arguments, const data::Findings& findings,
                                        Console& console) {
  const std::vector<std::string>& classes = findings.class_names;
  if (const Path data = folder.named_in(summary, "/data/path");
      !arguments.has("data") && exists(data)) {
    arguments.set("data", data);
    if (const Json shape = recorded(summary, "/settings/shape"); shape.is_string())
      arguments.set("shape", shape);
    if (const Json white = recorded(summary, "/settings/white"); white.is_number())
      arguments.set("white", white.dump());
  }
  std::vector<oracle::Card> cards = operand_cards(arguments, 1);
  if (arguments.has("data")) {
    Inputs inputs = load_inputs(arguments, console, cards);
    const std::vector<std::string>& names = inputs.dataset.class_names;
    if (names.size() != classes.size() ||
        (names != classes && std::ranges::is_permutation(names, classes)))
      throw InputError(inputs.dataset.path, "its classes, or their order, are not the run's",
                       "Give the run's own --data and --class-names.");
    // Putting a model's outputs back in order would hide that it numbers the classes otherwise.
    const Json order = recorded(summary, "/models/0/labels");
    for (oracle::Model& model : inputs.models) {
      const Json own = model.reading.columns;
      if ((model.card.labels.empty() || model.card.guessed_labels) &&
          !model.reading.is_identity() && std::ranges::is_permutation(own, order))
        model.reading.columns = order.get<std::vector<int>>();
    }
    return std::move(inputs.models);
  }
  for (oracle::Card& card : cards) card = card_as_in_run(card, folder.path);
  return oracle::load_models(cards, dataset_of(folder, findings), oracle::Purpose::predicting);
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
      same ? oracle::load_models(own_cards(folder, summary, findings.model_names.size(), arguments),
                                 dataset_of(folder, findings), oracle::Purpose::predicting)
           : other_models(folder, summary, arguments, findings, console);
  std::string text;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Matrix answers = models[i].log_probabilities(findings.images);
    const auto wrong = std::ranges::count_if(usable, [&](std::size_t row) {
      return oracle::answer_of(answers, static_cast<Index>(row)) != run.label(row);
    });
    Json entry = model_json(models[i]);
    entry["wrong"] = wrong;
    if (same) entry["name"] = findings.model_names[i];
    text += fmt::format("{} is wrong on {} of {} findings.", entry["name"].get<std::string>(),
                        data::with_commas(wrong), data::with_commas(std::ssize(usable)));
    if (same) {
      std::vector<Index> rows;
      for (Index row = 0; row < answers.rows(); ++row) {
        if (oracle::answer_of(answers, row) != findings.records[row].predictions[i])
          rows.push_back(row);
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
          joined({data_options(),
                  {{"model", "FILE",
                    "One of the run's own models, which has moved, or is code that you trust. It "
                    "may be repeated.",
                    true}}}),
          run_replay,
          {"run", "run repaired.onnx"}};
}

}  // namespace faultline::apps
