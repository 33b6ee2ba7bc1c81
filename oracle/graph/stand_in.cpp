#include "oracle/graph/stand_in.hpp"

#ifdef FAULTLINE_OPENVINO

#include <openvino/op/constant.hpp>
#include <openvino/runtime/core.hpp>

#include <algorithm>
#include <memory>
#include <mutex>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::oracle {
namespace {

/// A smaller model costs less than the edit of its image.
constexpr std::size_t kFewestModelBytes = 1'000'000;
constexpr std::int64_t kFewestInputValues = 96L * 96 * 3;

/// Whether it can turn finite numbers into NaN or infinity. Runtimes treat those differently.
bool may_leave_the_numbers(const std::shared_ptr<ov::Node>& node) {
  const std::string type = node->get_type_name();
  if (!is_one_of(type, {"Divide", "Exp", "Log", "Power", "Sqrt"})) return false;
  const auto is_constant = [](const ov::Output<ov::Node>& value) {
    return ov::is_type<ov::op::v0::Constant>(value.get_node());
  };
  return type == "Divide" ? !is_constant(node->input_value(1))
                          : !std::ranges::all_of(node->input_values(), is_constant);
}

/// One image at a time, on the thread that calls it.
class StandIn {
 public:
  StandIn(ov::CompiledModel model, std::vector<ov::Output<const ov::Node>> outputs)
      : model_(std::move(model)), outputs_(std::move(outputs)) {}

  std::vector<Matrix> run(std::span<const float> values) {
    ov::InferRequest request = idle_request();
    std::ranges::copy(values, request.get_input_tensor().data<float>());
    request.infer();
    std::vector<Matrix> results;
    for (const auto& output : outputs_) {
      const ov::Tensor scores = request.get_tensor(output);
      results.emplace_back(
          Matrix::Map(scores.data<const float>(), 1, static_cast<Index>(scores.get_size())));
    }
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(request));
    return results;
  }

 private:
  ov::InferRequest idle_request() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return model_.create_infer_request();
    ov::InferRequest request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }

  ov::CompiledModel model_;
  std::vector<ov::Output<const ov::Node>> outputs_;
  std::mutex mutex_;
  std::vector<ov::InferRequest> idle_;
};

}  // namespace

Forward stand_in_for(const std::string& onnx_bytes, const Shape& sample,
                     const std::vector<std::string>& output_names, bool is_quantised) {
  // Timing the two would make the results of a seed depend on the clock.
  if (onnx_bytes.size() < kFewestModelBytes || size_of(sample) < kFewestInputValues ||
      !(is_quantised || cpu_has_bfloat16()))
    return {};
  try {
    // Never destroyed, as ONNX Runtime's environment is not.
    static auto* const core = new ov::Core();
    const std::shared_ptr<ov::Model> model = core->read_model(onnx_bytes, ov::Tensor());
    if (std::ranges::any_of(model->get_ops(), may_leave_the_numbers)) return {};
    model->reshape(ov::PartialShape(with_batch(sample, 1)));
    const int threads = thread_count();
    ov::CompiledModel compiled = core->compile_model(
        model, "CPU", ov::num_streams(threads), ov::inference_num_threads(threads),
        ov::hint::enable_cpu_pinning(false), ov::hint::enable_hyper_threading(true));
    std::vector<ov::Output<const ov::Node>> outputs;
    outputs.reserve(output_names.size());
    for (const std::string& name : output_names) outputs.push_back(compiled.output(name));
    if (outputs.empty()) outputs = compiled.outputs();
    const auto is_float = [](const auto& port) {
      return port.get_element_type() == ov::element::f32;
    };
    if (!is_float(compiled.input()) || !std::ranges::all_of(outputs, is_float)) return {};
    return [stand_in = std::make_shared<StandIn>(std::move(compiled), std::move(outputs))](
               const Matrix& rows) {
      return run_in_pieces(rows.rows(), 1, [&](Index row, Index /*one*/) {
        return stand_in->run(values_of(rows).subspan(row * rows.cols(), rows.cols()));
      });
    };
  } catch (const ov::Exception&) {
    return {};
  }
}

}  // namespace faultline::oracle

#else

namespace faultline::oracle {

Forward stand_in_for(const std::string& /*onnx_bytes*/, const Shape& /*sample*/,
                     const std::vector<std::string>& /*output_names*/, bool /*is_quantised*/) {
  return {};
}

}  // namespace faultline::oracle

#endif
