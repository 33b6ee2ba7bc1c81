#include "search/methods.hpp"

#include <set>

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace faultline::search {

const std::vector<MethodEntry>& methods() {
  using enum Source;
  static const std::vector<MethodEntry> table{
      {"nsga2", make_nsga2, generator, 1, SIZE_MAX, "", {"mixed", "latent"}},
      {"anchored", make_anchored, real_images},
      {kEditsMethod, make_edits, measuring_images},
      {"fuzzgan", make_fuzzgan, generator, 1, 1},
      {"diffgan", make_diffgan, generator, 2, 2},
      {"random", make_random},
      {"augment", make_augment, real_images},
      {"drfuzz", make_drfuzz, seeds, 2, 2, "", {"auto", "discriminator", "likeness"}},
      {"deepxplore",
       make_deepxplore,
       seeds,
       2,
       SIZE_MAX,
       "gradients",
       {"occlusion", "blackout", "light"}},
      {"dlfuzz",
       make_dlfuzz,
       seeds,
       1,
       1,
       "gradients",
       {"weights", "often", "rarely", "threshold"}},
      {"deephunter", make_deephunter, seeds, 1, 1, "neurons", {"probabilistic", "uniform"}},
      {"tensorfuzz", make_tensorfuzz, seeds, 1, 1, "neurons"},
      {"deepsmartfuzzer", make_deepsmartfuzzer, seeds, 1, 1, "neurons"},
      {"deeptest", make_deeptest, seeds, 1, 1, "neurons"},
      {"adapt", make_adapt, seeds, 1, 1, "gradients", {"raw", "normalised"}},
      {"fol-fuzz", make_fol_fuzz, seeds, 1, 1, "gradients", {"raw", "normalised"}},
      {"fgsm", make_fgsm, seeds, 1, 1, "gradients"},
      {"pgd", make_pgd, seeds, 1, 1, "gradients"}};
  return table;
}

data::Rows fresh_rows(const oracle::Referee& referee, const data::ImageSource& real,
                      const data::Rows& rows) {
  data::Rows fresh = referee.unseen_rows(real, rows);
  std::set<int> classes;
  for (const std::size_t row : fresh) classes.insert(real.labels()[row]);
  std::ranges::copy_if(rows, std::back_inserter(fresh),
                       [&](std::size_t row) { return !classes.contains(real.labels()[row]); });
  return fresh;
}

void MethodSetup::go_on_from(const Evaluator& evaluator) {
  random = random.fork("resumed", evaluator.funnel().queries);
  const data::FindingStore& found = evaluator.findings();
  if (found.size() == 0) return;
  const int last = found.slice(found.size() - 1).records[0].origin.source_row;
  std::ranges::rotate(seeds, std::ranges::find(seeds, static_cast<std::size_t>(last)));
}

std::vector<std::string> method_names(std::size_t model_count) {
  std::vector<std::string> names;
  for (const MethodEntry& entry : methods()) {
    if (model_count >= entry.fewest_models && model_count <= entry.most_models)
      names.push_back(entry.name);
  }
  return names;
}

const MethodEntry& method_named(const std::string& name, std::size_t model_count) {
  const std::vector<std::string> names = method_names(model_count);
  const auto entry = std::ranges::find(methods(), name, &MethodEntry::name);
  if (std::ranges::count(names, name) > 0) return *entry;
  throw InputError("--method",
                   entry == methods().end()
                       ? "there is no method " + quote(name)
                       : name + (entry->most_models == 1 ? " tests one model, with `fuzz`"
                                                         : " tests two models, with `diff`"),
                   fmt::format("Choose one of: {}.", fmt::join(names, ", ")));
}

}  // namespace faultline::search
