#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "core/matrix.hpp"
#include "core/pieces.hpp"
#include "oracle/models/card.hpp"

namespace faultline::oracle {

/// A frozen network's embeddings, each of which is computed once.
class Backbone {
 public:
  /// The pretrained network of a card. Its embeddings are kept in `cache_folder`, if there is one.
  Backbone(const Card& card, const Path& cache_folder);
  Backbone(std::string name, std::function<Matrix(data::ImageView)> features)
      : name_(std::move(name)), features_(std::move(features)) {}

  /// A row of length 1 for each image. Several threads may call it.
  [[nodiscard]] Matrix embed(data::ImageView images) const;
  /// Likewise, with progress, for the first so many images that the `pace` allows. They are saved.
  Matrix embed(data::ImageView images, const Pace& pace, Monitor& monitor) const;
  /// Adds those so far to the cache. Failing that costs only time, so it is no error.
  void save_cache() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Card& card() const { return card_; }
  /// Of its weights. Empty for a network that we trained.
  [[nodiscard]] const std::string& sha256() const { return sha256_; }

 private:
  void load_cache();

  Card card_;
  std::string name_;
  std::function<Matrix(data::ImageView)> features_;
  std::string sha256_;
  Path cache_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, RowVector> known_;  ///< By a hash of the image.
  mutable bool has_news_ = false;
};

}  // namespace faultline::oracle
