#pragma once

#include <functional>
#include <map>
#include <vector>

#include "data/dataset.hpp"
#include "oracle/models/network.hpp"
#include "oracle/models/preprocessing.hpp"

namespace faultline::oracle {

/// Real images on which ways to feed a model are tried. Each picture file keeps its own size.
class Sample {
 public:
  /// A random one of the measuring split.
  Sample(const data::Dataset& dataset, std::size_t count);

  /// Up to `each` images of one class after another, until there are `count`.
  [[nodiscard]] Sample of_few_classes(std::size_t each, std::size_t count) const;
  [[nodiscard]] Sample first(std::size_t count) const;
  /// With each image at this shape, and then changed so.
  [[nodiscard]] Sample changed(data::ImageShape shape,
                               const std::function<data::Images(data::Images)>& change) const;
  /// Each of the network's outputs.
  [[nodiscard]] std::vector<Matrix> outputs(const Network& network, const InputForm& form,
                                            const Scaling& scaling) const;
  [[nodiscard]] data::Images as_shape(data::ImageShape shape) const;
  /// True when some picture must be made smaller, or be given another aspect, to have this shape.
  [[nodiscard]] bool loses_pixels_in(data::ImageShape shape) const;
  [[nodiscard]] std::size_t count() const { return set_.count(); }
  [[nodiscard]] const std::vector<int>& labels() const { return set_.labels; }
  /// Empty where there are none.
  [[nodiscard]] std::vector<int> labels_at(const std::vector<Index>& rows) const;
  [[nodiscard]] std::size_t class_count() const { return set_.present_classes().size(); }

 private:
  Sample() = default;
  [[nodiscard]] Sample select(std::span<const std::size_t> rows) const;

  data::ImageSet set_;
  std::vector<std::shared_ptr<const data::Images>> pictures_;  ///< For the set's files, if any.
};

/// The data on which the models are tried. Each size of sample is decoded only once.
struct SampledData {
  const Sample& sample(std::size_t count) {
    return samples.try_emplace(count, dataset, count).first->second;
  }

  const data::Dataset& dataset;
  std::map<std::size_t, Sample> samples;
};

/// A random sample; and a few images of each of a few classes, for a first look. Both are smaller
/// for a model with a larger input.
struct Samples {
  Samples(SampledData& data, const InputForm& form);

  Sample many;
  Sample few;
};

}  // namespace faultline::oracle
