#include "search/methods.hpp"

#include <fmt/ranges.h>

#include "data/error.hpp"
#include "data/parallel.hpp"
#include "data/text.hpp"

namespace faultline::search {

const std::vector<MethodEntry>& methods() {
  static const std::vector<MethodEntry> table{{"nsga2", true, make_nsga2},
                                              {"diffgan", true, make_diffgan},
                                              {"random", true, make_random},
                                              {"augment", false, make_augment}};
  return table;
}

const MethodEntry& method_named(const std::string& name) {
  std::vector<std::string> names;
  for (const MethodEntry& entry : methods()) {
    if (entry.name == name) return entry;
    names.push_back(entry.name);
  }
  throw InputError("--method", "there is no method " + data::quote(name),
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
