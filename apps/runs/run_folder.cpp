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

Path RunFolder::named_in(const Json& summary, const std::string& pointer) const {
  const Json stored = recorded(summary, pointer);
  return stored.is_string() ? data::resolve_stored(stored.get<std::string>(), path) : Path();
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
  if (is_own_work(review_page())) std::filesystem::remove(review_page());
  for (int number = 1; std::filesystem::exists(review()); ++number) {
    const Path aside = path / fmt::format("review-{}.old.csv", number);
    if (std::filesystem::exists(aside)) continue;
    std::filesystem::rename(review(), aside);
    console.say(fmt::format("The answers about the older run are now in {}.", aside.native()));
  }
}

void RunFolder::claim(const Arguments& arguments, std::size_t models, bool with_generator) const {
  claim_folder(path, arguments);
  for (const Path& file :
       {findings(), summary(), report(), unvetted(), journals()[0], journals()[1]})
    apps::claim(file, arguments);
  apps::claim(foreign_samples(), arguments, findings());
  for (std::size_t model = 0; model < models; ++model) {
    for (const Path& file : {card(model), oracle::pixel_mean_path(card(model))})
      apps::claim(file, arguments, findings());
  }
  if (with_generator) claim_generator(generator(), arguments);
}

oracle::Card card_as_in_run(const oracle::Card& card, const Path& data) {
  const std::optional<RunFolder> found = RunFolder::at(data);
  if (card.scaling || !found) return card;
  const RunFolder& run = *found;
  const std::string hash = card.path == card.source ? data::sha256_of_file(card.path) : "a card";
  const Json summary = run.summary_if_any();
  for (std::size_t model = 0; std::filesystem::exists(run.card(model)); ++model) {
    if (recorded(summary, fmt::format("/models/{}/files/0/sha256", model)) != hash) continue;
    // Only the preprocessing is taken from the run, which may be someone else's.
    oracle::Card stored = oracle::read_card(data::open_stream(run.card(model)), run.card(model));
    if (stored.pixel_mean)
      stored.pixel_mean = data::resolve_beside(run.card(model), stored.pixel_mean->filename());
    stored.command.clear();
    stored.trust = card.trust;
    stored.source = stored.path = card.path;
    return stored;
  }
  return card;
}

}  // namespace faultline::apps
