#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "data/row_cache.hpp"
#include "oracle/models/preprocessing.hpp"

namespace faultline::oracle {

class Network;

/// A network's outputs for large images, each of which is computed once. Those of a model's file
/// are kept on the disk, so a later command neither guesses its preprocessing nor measures it
/// again.
class OutputCache {
 public:
  /// Each of the `network`'s outputs. Several threads may call it, always with the same network.
  std::vector<Matrix> of(const Network& network, data::ImageView images, const InputForm& form,
                         const Scaling& scaling);

 private:
  /// Stands for all that an output depends on, apart from the model's files and the image.
  std::string setting_of(const Network& network, const InputForm& form, const Scaling& scaling);

  std::mutex mutex_;
  std::optional<data::RowCache> rows_;
  std::map<Shape, std::string> runtimes_;
};

}  // namespace faultline::oracle
