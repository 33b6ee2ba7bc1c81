#include "gan/variety_loss.hpp"

#include <Eigen/Cholesky>

#include <set>

#include "data/transforms.hpp"
#include "oracle/graph/session.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kRealPerBatch = 1024;

at::Tensor distances(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor norms = a.square().sum(1, true).add(b.square().sum(1));
  return norms.addmm(a, b.t(), 1, -2).clamp_min(1e-4).sqrt();
}

/// A map under which features vary within a class by about 1, and about evenly in all directions.
Matrix whitening_of(Matrix features, const std::vector<std::vector<std::size_t>>& rows_by_class) {
  for (const auto& rows : rows_by_class) {
    if (rows.empty()) continue;
    const RowVector mean = features(rows, Eigen::all).colwise().mean();
    for (const std::size_t row : rows) features.row(static_cast<Index>(row)) -= mean;
  }
  Eigen::MatrixXf covariance =
      features.transpose() * features / static_cast<float>(features.rows());
  covariance.diagonal().array() += covariance.diagonal().mean() / 2 + 1e-6F;
  Matrix whitening = Matrix::Identity(features.cols(), features.cols());
  covariance.llt().matrixU().solveInPlace(whitening);
  return whitening / std::sqrt((features * whitening).rowwise().squaredNorm().mean() + 1e-6F);
}

}  // namespace

VarietyLoss::VarietyLoss(const oracle::TorchGraph& classifier, const data::ImageSet& real,
                         int class_count, Random random)
    : classifier_(classifier), random_(random), rows_by_class_(real.rows_by_class(class_count)) {
  const oracle::Session session(classifier.snapshot(), "the referee's proxy classifier");
  real_features_ = oracle::run_in_pieces(real.count(), 256, [&](Index first, Index size) {
    return session.run(data::to_planar(real.images.view().slice(first, size)));
  })[1];
  const Matrix whitening = whitening_of(real_features_, rows_by_class_);
  real_features_ = real_features_ * whitening;
  whitening_ = oracle::to_tensor(whitening, {whitening.cols()});
}

at::Tensor VarietyLoss::loss(GeneratedBatch& generated) {
  const std::set<int> classes(generated.classes.begin(), generated.classes.end());
  std::vector<std::size_t> real_rows;
  std::vector<int> real_classes;
  for (const int label : classes) {
    const auto& rows = rows_by_class_[label];
    for (std::size_t i = 0; i <= kRealPerBatch / classes.size(); ++i) {
      real_rows.push_back(rows[random_.below(rows.size())]);
      real_classes.push_back(label);
    }
  }
  const at::Tensor fake = generated.output_of(classifier_, 1).mm(whitening_);
  const at::Tensor real =
      oracle::to_tensor(real_features_(real_rows, Eigen::all), {real_features_.cols()});
  const at::Tensor labels = generated.labels();
  const at::Tensor peers = labels.unsqueeze(1).eq(oracle::to_tensor(real_classes)).to(at::kFloat);
  const at::Tensor siblings = labels.unsqueeze(1).eq(labels).to(at::kFloat).fill_diagonal_(0);
  const at::Tensor pull = distances(fake, real).mul(peers).sum(1).div(peers.sum(1));
  const at::Tensor push =
      distances(fake, fake).mul(siblings).sum(1).div(siblings.sum(1).clamp_min(1));
  // Without a sibling there is no push to balance the pull, which alone would collapse the class.
  return pull.mul(2).sub(push).mul(siblings.sum(1).gt(0)).mean();
}

}  // namespace faultline::gan
