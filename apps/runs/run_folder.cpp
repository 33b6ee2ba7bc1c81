#include "apps/runs/run_folder.hpp"

#include "apps/figures/summary.hpp"
#include "apps/options/outputs.hpp"
#include "apps/runs/training_run.hpp"
#include "data/error.hpp"

namespace faultline::apps {
std::optional<RunFolder> RunFolder::at(const Path& path) {
  const RunFolder folder{path.filename() == "findings.h5" ? path.parent_path() : path};
  return std::filesystem::exists(folder.findings()) ? std::optional(folder) : std::nullopt;
}

RunFolder RunFolder::existing(const Path& path) {
  if (const auto folder = at(path)) return *folder;
  throw InputError(path, "this is not a run: it has no findings.h5",
                   "Give the folder that `diff` or `fuzz` wrote.");
}

data::ReviewedFindings RunFolder::read_findings() const {
  data::ReviewedFindings run{data::load_findings(findings()), {}};
  if (std::filesystem::exists(review()))
    run.review = data::read_review(data::open_stream(review()), run.findings);
  return run;
}

std::optional<data::Findings> RunFolder::read_unvetted() const {
  if (!std::filesystem::exists(unvetted())) return {};
  return data::load_findings(unvetted());
}

Json RunFolder::read_summary() const {
  Json result = read_json_object(summary());
  if (result.value("format_version", Json(0)) > kSummaryVersion)
    throw InputError(summary(), "it is from a newer release", "Upgrade Faultline.");
  return result;
}

Json RunFolder::summary_if_any() const {
  return std::filesystem::exists(summary()) ? read_summary() : Json::object();
}

std::array<Path, 2> RunFolder::journals() const {
  return {journal_path(generator(), "training"), journal_path(generator(), "tuning")};
}

bool RunFolder::is_in_training() const {
  return std::ranges::any_of(journals(), [](const Path& file) { return exists(file); });
}

void RunFolder::set_review_aside(Console& console) const {
  std::filesystem::remove(review_page());
  for (int number = 1; std::filesystem::exists(review()); ++number) {
    const Path aside = path / fmt::format("review-{}.old.csv", number);
    if (std::filesystem::exists(aside)) continue;
    std::filesystem::rename(review(), aside);
    console.say(fmt::format("The answers about the older run are now in {}.", aside.native()));
  }
}

void RunFolder::claim(const Arguments& arguments, std::size_t models, bool with_generator) const {
  if (std::filesystem::exists(path) && !std::filesystem::is_directory(path)) {
    throw InputError(path, "this is a file, and a run is a folder", "Choose another name with -o.");
  }
  for (const Path& file : {findings(), summary(), report()}) apps::claim(file, arguments);
  for (std::size_t model = 0; model < models; ++model) apps::claim(card(model), arguments);
  if (!with_generator) return;
  apps::claim(generator(), arguments);
  apps::claim(grid_path(generator()), arguments);
}

oracle::Card card_as_in_run(const oracle::Card& card, const Path& data, Console& console) {
  const std::optional<RunFolder> found = RunFolder::at(data);
  if (card.scaling || !found) return card;
  const RunFolder& run = *found;
  const std::string hash = card.path == card.source ? data::sha256_of_file(card.path) : "a card";
  Json summary;
  try {
    summary = run.read_summary();
  } catch (const InputError& error) {
    console.warn(error.what());
  }
  for (std::size_t model = 0; std::filesystem::exists(run.card(model)); ++model) {
    if (recorded(summary, fmt::format("/models/{}/files/0/sha256", model)) != hash) continue;
    // Only the preprocessing is taken from the run, which may be someone else's.
    oracle::Card stored = oracle::read_card(data::open_stream(run.card(model)), run.card(model));
    if (stored.pixel_mean)
      stored.pixel_mean = data::resolve_beside(run.card(model), stored.pixel_mean->filename());
    stored.command.clear();
    stored.source = stored.path = card.path;
    return stored;
  }
  console.warn(
      "Findings are hard images, so preprocessing that is worked out from them may be wrong. A "
      "card from `faultline check -o` on real data is safer.");
  return card;
}

}  // namespace faultline::apps
