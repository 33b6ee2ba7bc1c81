#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gan/generator.hpp"
#include "search/campaign.hpp"

namespace faultline::search {

/// What a method may draw on. It keeps references to the generator and the real images.
struct MethodSetup {
  const gan::Generator* generator = nullptr;  ///< Null only for a method that needs none.
  const data::ImageSet& real;
  data::Random random;
  std::optional<int> population;  ///< Each method has its own default.
  data::PoseRange poses = data::kWidePose;
};

struct MethodEntry {
  std::string name;
  bool needs_generator = true;
  std::unique_ptr<Method> (*make)(const MethodSetup&) = nullptr;
};

const std::vector<MethodEntry>& methods();
/// Throws when there is none of that name.
const MethodEntry& method_named(const std::string& name);

std::unique_ptr<Method> make_nsga2(const MethodSetup& setup);
std::unique_ptr<Method> make_diffgan(const MethodSetup& setup);
std::unique_ptr<Method> make_random(const MethodSetup& setup);
std::unique_ptr<Method> make_augment(const MethodSetup& setup);

/// The generator's images for these latent vectors and classes, each in its pose, if any.
Candidates generate_candidates(const gan::Generator& generator, const Matrix& latents,
                               std::span<const int> classes,
                               std::span<const data::Pose> poses = {});

/// Examines `batches` batches on all cores, and commits them in order. `make(batch, size)` builds
/// one of up to `size` candidates; the budget may leave some out.
std::vector<Trial> test_batches(Campaign& campaign, std::size_t batches, std::size_t size,
                                const std::function<Candidates(std::size_t, std::size_t)>& make);

}  // namespace faultline::search
