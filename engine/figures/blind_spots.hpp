#pragma once

#include <cstddef>
#include <vector>

#include "engine/figures/measurement.hpp"
#include "oracle/referee/cnn_referee.hpp"

/// A referee errs where the models do, so it sees only some of their mistakes, and fewer of the
/// better model's.
namespace faultline {

/// Of each model, for a generator's referee, which is quick.
inline constexpr std::size_t kMostJudgedMistakes = 500;

/// For each model, the rows of up to `most` real images that it gets wrong. Those that several get
/// wrong are chosen alike for each.
std::vector<std::vector<std::size_t>> mistakes_of(const Answers& answers, std::size_t most);

/// The share of the `mistakes` that the referee accepts with their true label. Nothing for none.
std::optional<Share> share_seen(const data::ImageSet& mistakes,
                                const oracle::FindingTests& referee);
/// Likewise, but of those alone that it was not trained on.
std::optional<Share> share_seen(const data::ImageSet& mistakes, const oracle::CnnReferee& referee);

/// Those of the `models` whose `mistakes_seen` is known, by name.
template <class Model>
Named<Share> shares_seen(const std::vector<Model>& models) {
  Named<Share> shares;
  for (const Model& model : models) {
    if (model.mistakes_seen) shares.emplace_back(model.name, *model.mistakes_seen);
  }
  return shares;
}

}  // namespace faultline
