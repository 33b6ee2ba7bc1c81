#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/matrix.hpp"
#include "core/pieces.hpp"
#include "data/row_cache.hpp"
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
  void save_cache() const { known_->save(); }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Card& card() const { return card_; }
  /// Of its weights. Empty for a network that we trained.
  [[nodiscard]] const std::string& sha256() const { return sha256_; }

 private:
  Card card_;
  std::string name_;
  std::function<Matrix(data::ImageView)> features_;
  std::string sha256_;
  std::unique_ptr<data::RowCache> known_ = std::make_unique<data::RowCache>();
};

}  // namespace faultline::oracle
