#include "oracle/models/in_process.hpp"

#include <algorithm>
#include <map>

#include "data/error.hpp"

namespace faultline::oracle {
namespace {

std::map<Path, InProcess::Scores>& functions() {
  static std::map<Path, InProcess::Scores> by_path;
  return by_path;
}

/// A run's cards name a model from the run's folder.
Path key_of(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

class InProcessNetwork final : public Network {
 public:
  InProcessNetwork(InProcess::Scores scores, data::ImageShape images)
      : scores_(std::move(scores)), images_(images) {
    facts = {.format = "in process",
             .input = {images.height, images.width, images.channels},
             .takes_integers = true};
  }

  [[nodiscard]] std::vector<Matrix> run(const Matrix& rows, const Shape& /*shape*/) const override {
    data::Images images = data::Images::blank(images_, rows.rows());
    if (images.pixels.size() != values_of(rows).size())
      throw std::invalid_argument("rows do not fit a model in process");
    std::ranges::transform(values_of(rows), images.pixels.begin(), data::to_pixel);
    return {scores_(images)};
  }
  [[nodiscard]] Graph graph(const Shape& /*shape*/) const override {
    throw GraphError("it is a function of the calling program");
  }

 private:
  InProcess::Scores scores_;
  data::ImageShape images_;
};

}  // namespace

InProcess::InProcess(const Path& path, Scores scores) : key_(key_of(path)) {
  if (path.empty() || !functions().emplace(key_, std::move(scores)).second)
    throw InputError(path, "this name is empty, or two classifiers have it",
                     "Give each its own name.");
}

InProcess::~InProcess() { functions().erase(key_); }

bool InProcess::is_at(const Path& path) {
  return !functions().empty() && functions().contains(key_of(path));
}

std::shared_ptr<Network> InProcess::network_at(const Path& path, data::ImageShape images) {
  if (!is_at(path)) return nullptr;
  return std::make_shared<InProcessNetwork>(functions().at(key_of(path)), images);
}

}  // namespace faultline::oracle
