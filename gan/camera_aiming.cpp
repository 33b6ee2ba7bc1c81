#include "gan/camera_aiming.hpp"

#include <torch/csrc/autograd/autograd.h>

#include "core/rank_rows.hpp"
#include "data/camera_tensors.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/fault_losses.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

constexpr int kAimingSteps = 4;
constexpr std::size_t kAimingBatch = 8;
constexpr float kAimingStep = 0.35F;
constexpr Index kAimedNeurons = 64;

}  // namespace

Matrix aimed_latents(const Camera& camera, const TargetModels& targets, int model,
                     const data::ImageSet& real, bool uses_coverage, Random random) {
  const TargetNetworks networks = target_networks(targets.graphs, real, false);
  const std::vector<Index> neurons =
      uses_coverage ? least_covered_neurons(targets.graphs, real.images, kAimedNeurons)
                    : std::vector<Index>();
  const std::vector<WeightedTerm> terms = editing_terms(networks, uses_coverage);
  data::CameraView view = data::CameraView::whole(real.images.shape);
  view.sensor_side = camera.sensor_side;
  Matrix latents = Matrix::Zero(Camera::kComponents, Camera::kLatents);
  for (int step = 0; step < kAimingSteps * (Camera::kComponents - 1); ++step) {
    const Index component = 1 + step / kAimingSteps;
    const data::ImageSet some = data::sample_of(real, kAimingBatch, random.fork("batch", step));
    std::vector<Target> aims(some.count(), {.model = model});
    for (Target& aim : aims)
      aim.neuron = neurons.empty() ? 0 : neurons[random.below(neurons.size())];
    const at::Tensor weights = oracle::to_tensor(
        Matrix(camera.weights.middleRows(component * (1 + Camera::kLatents), 1 + Camera::kLatents)),
        {data::kSettingCount});
    const at::Tensor latent = oracle::to_tensor(Matrix(latents.row(component)), {Camera::kLatents})
                                  .clone()
                                  .requires_grad_();
    const at::Tensor settings = latent.matmul(weights.slice(0, 1)).add(weights[0]).tanh();
    GeneratedBatch taken(
        data::photographed(oracle::to_tensor(data::to_planar(some.images),
                                             oracle::planar_shape(some.images.shape)),
                           settings.repeat({std::ssize(aims), 1}), view, random.bits()),
        some.labels, aims);
    at::Tensor loss = latent.new_zeros({});
    for (const auto& [name, weight, term] : terms) loss = loss.add(term->loss(taken), weight);
    const RowVector slope = oracle::to_matrix(torch::autograd::grad({loss}, {latent})[0]);
    latents.row(component) =
        (latents.row(component) - kAimingStep * slope.cwiseSign()).cwiseMax(-1).cwiseMin(1);
  }
  ranks::take_from_first(latents);
  return latents;
}

}  // namespace faultline::gan
