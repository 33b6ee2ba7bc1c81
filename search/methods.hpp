#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gan/generator.hpp"
#include "oracle/coverage/neurons.hpp"
#include "search/campaign.hpp"

namespace faultline::search {

/// The neurons of the one tested model, and when to stop covering them.
struct NeuronGoal {
  const oracle::Probe* probe = nullptr;  ///< Null for a black box.
  float threshold = 0;
  std::optional<double> share;
  std::optional<std::int64_t> most_findings;
};

/// What a method may draw on. It keeps references to the generator, the real images and the probe.
struct MethodSetup {
  const gan::Generator* generator = nullptr;  ///< Null only for a method that needs none.
  const data::ImageSet& real;
  data::Random random;
  std::optional<int> population;  ///< Each method has its own default.
  data::PoseRange poses = data::kWidePose;
  NeuronGoal neurons;
  std::optional<Index> wrong_model;  ///< Seek only this one's faults.
};

struct MethodEntry {
  std::string name;
  bool needs_generator = true;
  std::size_t model_count = 0;  ///< How many models it tests; 0 for any number.
  std::unique_ptr<Method> (*make)(const MethodSetup&) = nullptr;
};

const std::vector<MethodEntry>& methods();
std::vector<std::string> method_names(std::size_t model_count);
/// Throws when there is none of that name for so many models.
const MethodEntry& method_named(const std::string& name, std::size_t model_count);

std::unique_ptr<Method> make_nsga2(const MethodSetup& setup);
std::unique_ptr<Method> make_fuzzgan(const MethodSetup& setup);
std::unique_ptr<Method> make_diffgan(const MethodSetup& setup);
std::unique_ptr<Method> make_random(const MethodSetup& setup);
std::unique_ptr<Method> make_augment(const MethodSetup& setup);

/// The generator's images for these latent vectors and classes, each in its pose, if any.
Candidates generate_candidates(const gan::Generator& generator, const Matrix& latents,
                               std::span<const int> classes,
                               std::span<const data::Pose> poses = {});

/// Plain samples of random classes. `adjust` may change their latent vectors first.
Candidates sample_candidates(const gan::Generator& generator, std::size_t count,
                             data::Random& random, const std::function<void(Matrix&)>& adjust = {});

/// Examines `batches` batches on all cores, and commits them in order. `make(batch, size)` builds
/// one of up to `size` candidates; the budget may leave some out.
std::vector<Trial> test_batches(Campaign& campaign, std::size_t batches, std::size_t size,
                                const std::function<Candidates(std::size_t, std::size_t)>& make);

}  // namespace faultline::search
