#include "gan/loss_term.hpp"

namespace faultline::gan {
namespace {

class FunctionLoss final : public LossTerm {
 public:
  explicit FunctionLoss(std::function<at::Tensor(GeneratedBatch&)> function)
      : function_(std::move(function)) {}
  at::Tensor loss(GeneratedBatch& generated) override { return function_(generated); }

 private:
  std::function<at::Tensor(GeneratedBatch&)> function_;
};

}  // namespace

std::shared_ptr<LossTerm> term_of(std::function<at::Tensor(GeneratedBatch&)> function) {
  return std::make_shared<FunctionLoss>(std::move(function));
}

}  // namespace faultline::gan
