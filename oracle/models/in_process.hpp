#pragma once

#include <functional>

#include "oracle/models/network.hpp"

namespace faultline::oracle {

/// While it lives, a function of the calling program is the model at `path`, where no file need be.
class InProcess {
 public:
  /// A row of scores for each image.
  using Scores = std::function<Matrix(data::ImageView)>;

  InProcess(const Path& path, Scores scores);
  ~InProcess();
  InProcess(const InProcess&) = delete;
  InProcess& operator=(const InProcess&) = delete;

  static bool is_at(const Path& path);
  /// For images of this shape. Null when there is none.
  static std::shared_ptr<Network> network_at(const Path& path, data::ImageShape images);

 private:
  Path key_;
};

}  // namespace faultline::oracle
