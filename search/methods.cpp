#include "search/methods.hpp"

#include <fmt/ranges.h>

#include "data/error.hpp"
#include "data/parallel.hpp"
#include "data/text.hpp"

namespace faultline::search {

const std::vector<MethodEntry>& methods() {
  static const std::vector<MethodEntry> table{{"nsga2", true, 0, make_nsga2},
                                              {"fuzzgan", true, 1, make_fuzzgan},
                                              {"diffgan", true, 2, make_diffgan},
                                              {"random", true, 0, make_random},
                                              {"augment", false, 0, make_augment}};
  return table;
}

std::vector<std::string> method_names(std::size_t model_count) {
  std::vector<std::string> names;
  for (const MethodEntry& entry : methods()) {
    if (entry.model_count == 0 || entry.model_count == model_count) names.push_back(entry.name);
  }
  return names;
}

const MethodEntry& method_named(const std::string& name, std::size_t model_count) {
  const std::vector<std::string> names = method_names(model_count);
  const auto entry = std::ranges::find(methods(), name, &MethodEntry::name);
  if (std::ranges::count(names, name) > 0) return *entry;
  throw InputError("--method",
                   entry == methods().end()
                       ? "there is no method " + data::quote(name)
                       : name + (entry->model_count == 1 ? " tests one model, with `fuzz`"
                                                         : " tests two models, with `diff`"),
                   fmt::format("Choose one of: {}.", fmt::join(names, ", ")));
}

Candidates generate_candidates(const gan::Generator& generator, const Matrix& latents,
                               std::span<const int> classes, std::span<const data::Pose> poses) {
  Candidates candidates{generator.generate(latents, classes), {}};
  if (!poses.empty()) candidates.images = data::posed(candidates.images, poses);
  for (Index row = 0; row < latents.rows(); ++row) {
    candidates.origins.push_back({.asked_class = classes[row],
                                  .latent = {latents.row(row).begin(), latents.row(row).end()},
                                  .pose = poses.empty() ? data::Pose{} : poses[row]});
  }
  return candidates;
}

Candidates sample_candidates(const gan::Generator& generator, std::size_t count,
                             data::Random& random, const std::function<void(Matrix&)>& adjust) {
  std::vector<int> classes(count);
  for (int& label : classes) label = generator.classes()[random.below(generator.classes().size())];
  Matrix latents = gan::draw_latents(std::ssize(classes), generator.latent_size(), random);
  if (adjust) adjust(latents);
  return generate_candidates(generator, latents, classes);
}

std::vector<Trial> test_batches(Campaign& campaign, std::size_t batches, std::size_t size,
                                const std::function<Candidates(std::size_t, std::size_t)>& make) {
  const std::vector<std::size_t> allowances = campaign.allowances(batches, size);
  std::vector<Trial> trials(allowances.size());
  data::parallel_for(trials.size(),
                     [&](std::size_t i) { trials[i] = campaign.examine(make(i, allowances[i])); });
  for (Trial& trial : trials) campaign.commit(trial);
  return trials;
}

}  // namespace faultline::search
