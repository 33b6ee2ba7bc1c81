#include "oracle/graph/session.hpp"

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include "data/error.hpp"
#include "data/images.hpp"
#include "data/parallel.hpp"
#include "oracle/graph/onnx_writer.hpp"

namespace faultline::oracle {
namespace {

Ort::Env& environment() {
  // Never destroyed: sessions in static storage may outlive it otherwise.
  static auto* const env = [] {
    auto* created = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "faultline");
    created->DisableTelemetryEvents();
    return created;
  }();
  return *env;
}

template <class T, class Convert>
void fill(Ort::Value& tensor, std::span<const float> values, Convert convert) {
  std::ranges::transform(values, tensor.GetTensorMutableData<T>(), convert);
}

Ort::Value to_tensor(std::span<const float> values, const Shape& shape,
                     ONNXTensorElementDataType type) {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
    static const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
    return Ort::Value::CreateTensor(memory, const_cast<float*>(values.data()), values.size(),
                                    shape.data(), shape.size());
  }
  auto tensor = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                         shape.size(), type);
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
      fill<double>(tensor, values, [](float v) { return v; });
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      fill<Ort::Float16_t>(tensor, values, [](float v) { return Ort::Float16_t(v); });
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      fill<std::uint8_t>(tensor, values, data::to_pixel);
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      fill<std::int8_t>(tensor, values, [](float v) {
        return static_cast<std::int8_t>(data::to_pixel(v + 128) - 128);
      });
      break;
    default:
      throw Ort::Exception("its input type is none of float16, float32, float64, uint8 and int8",
                           ORT_INVALID_ARGUMENT);
  }
  return tensor;
}

bool is_real(ONNXTensorElementDataType type) {
  return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT ||
         type == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE ||
         type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
}

bool is_byte(ONNXTensorElementDataType type) {
  return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 || type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8;
}

Matrix to_matrix(const Ort::Value& tensor, Index rows) {
  const auto info = tensor.GetTensorTypeAndShapeInfo();
  const auto count = static_cast<Index>(info.GetElementCount());
  const Shape shape = info.GetShape();
  Matrix matrix(rows, rows == 1 || (!shape.empty() && shape[0] == rows) ? count / rows : 0);
  const auto copy = [&](const auto* values) {
    for (Index i = 0; i < matrix.size(); ++i) matrix.data()[i] = static_cast<float>(values[i]);
  };
  switch (info.GetElementType()) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE: copy(tensor.GetTensorData<double>()); break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16: copy(tensor.GetTensorData<Ort::Float16_t>()); break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8: copy(tensor.GetTensorData<std::uint8_t>()); break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8: copy(tensor.GetTensorData<std::int8_t>()); break;
    default: copy(tensor.GetTensorData<float>());
  }
  return matrix;
}

}  // namespace

struct Session::State {
  std::string name;
  Ort::Session session{nullptr};
  std::string input_name;
  ONNXTensorElementDataType input_type{};
  Shape input_shape;
  std::int64_t fixed_batch = 0;
  bool rows_alone = false;
  std::vector<std::string> output_names;

  void read_signature() {
    if (session.GetInputCount() != 1) {
      throw InputError(name, fmt::format("it takes {} inputs", session.GetInputCount()),
                       "Export it with the image as its only input.");
    }
    input_name = session.GetInputNames()[0];
    const Ort::TypeInfo input = session.GetInputTypeInfo(0);
    if (input.GetONNXType() == ONNX_TYPE_TENSOR) {
      input_type = input.GetTensorTypeAndShapeInfo().GetElementType();
      input_shape = input.GetTensorTypeAndShapeInfo().GetShape();
    }
    if (input_shape.size() < 2) {
      throw InputError(name, "its input is not a batch of images",
                       "Export it with an input such as [batch, channels, height, width].");
    }
    fixed_batch = std::max<std::int64_t>(0, input_shape[0]);
    input_shape.erase(input_shape.begin());
    const auto names = session.GetOutputNames();
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Ort::TypeInfo output = session.GetOutputTypeInfo(i);
      if (output.GetONNXType() != ONNX_TYPE_TENSOR) continue;
      const auto type = output.GetTensorTypeAndShapeInfo().GetElementType();
      if (is_real(type) || is_byte(type)) output_names.push_back(names[i]);
    }
    if (output_names.empty()) {
      throw InputError(name, "none of its outputs is a tensor of scores",
                       "Export it with logits or probabilities as an output (for scikit-learn, "
                       "with zipmap=False).");
    }
  }

  std::vector<Ort::Value> call(std::span<const float> values, const Shape& shape) {
    try {
      const Ort::Value input = to_tensor(values, shape, input_type);
      const char* const input_pointer = input_name.c_str();
      std::vector<const char*> outputs(output_names.size());
      std::ranges::transform(output_names, outputs.begin(), &std::string::c_str);
      return session.Run(Ort::RunOptions{nullptr}, &input_pointer, &input, 1, outputs.data(),
                         outputs.size());
    } catch (const Ort::Exception& error) {
      throw InputError(
          name, fmt::format("it fails to run: {}", error.what()),
          "Check that it takes images of this size, or state its size in a model card.");
    }
  }

  std::vector<Matrix> run_piece(std::span<const float> values, Index rows, Shape shape) {
    // A fixed batch is filled up with copies, whose answers are dropped.
    const Index batch = std::max<Index>(rows, fixed_batch);
    std::vector<float> padded;
    if (batch > rows) {
      padded.resize(values.size() / rows * batch);
      for (std::size_t i = 0; i < padded.size(); ++i) padded[i] = values[i % values.size()];
      values = padded;
    }
    shape.insert(shape.begin(), batch);
    std::vector<Matrix> results;
    for (const Ort::Value& output : call(values, shape)) {
      results.push_back(to_matrix(output, batch));
      results.back().conservativeResize(rows, Eigen::NoChange);
    }
    return results;
  }
};

Session::Session(const std::string& onnx_bytes, std::string name)
    : state_(std::make_unique<State>()) {
  state_->name = std::move(name);
  try {
    Ort::Env& env = environment();
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
    state_->session = Ort::Session(env, onnx_bytes.data(), onnx_bytes.size(), options);
    state_->read_signature();
  } catch (const Ort::Exception& error) {
    throw InputError(
        state_->name,
        fmt::format("ONNX Runtime {} cannot load it: {}", runtime_version(), error.what()),
        "Export it again with standard operators, or run it through a card with `command =` "
        "(docs/models.md).");
  }
}

Session::Session(const Graph& graph, std::string name) : Session(to_onnx(graph), std::move(name)) {}
Session::~Session() = default;

const Shape& Session::input_shape() const { return state_->input_shape; }
std::int64_t Session::fixed_batch() const { return state_->fixed_batch; }
bool Session::takes_integers() const { return !is_real(state_->input_type); }
const std::vector<std::string>& Session::output_names() const { return state_->output_names; }
void Session::run_rows_alone(bool alone) { state_->rows_alone = alone; }
std::string Session::runtime_version() { return Ort::GetVersionString(); }

std::string Session::metadata(const std::string& key) const {
  Ort::AllocatorWithDefaultOptions allocator;
  const auto value =
      state_->session.GetModelMetadata().LookupCustomMetadataMapAllocated(key.c_str(), allocator);
  return value ? value.get() : "";
}

std::vector<Weight> Session::outputs_for_zeros(std::int64_t batch, Shape shape) const {
  shape.insert(shape.begin(), batch);
  std::vector<Weight> outputs;
  for (const Ort::Value& output : state_->call(Weight::filled(shape, 0).values, shape)) {
    const Matrix values = to_matrix(output, 1);
    outputs.push_back({output.GetTensorTypeAndShapeInfo().GetShape(),
                       {values.data(), values.data() + values.size()}});
  }
  return outputs;
}

std::vector<Matrix> Session::run(const Matrix& input, const Shape& shape) const {
  if (input.cols() != size_of(shape))
    throw std::invalid_argument("rows do not fit " + state_->name);
  if (input.rows() == 0) return std::vector<Matrix>(state_->output_names.size());
  std::size_t piece = state_->fixed_batch > 0 ? state_->fixed_batch : piece_size(input.cols());
  if (state_->rows_alone) piece = 1;
  passes_ += input.rows();
  return run_in_pieces(input.rows(), piece, [&](Index first, Index rows) {
    return state_->run_piece(values_of(input).subspan(first * input.cols(), rows * input.cols()),
                             rows, shape);
  });
}

std::size_t piece_size(Index row_values) {
  return std::clamp<std::size_t>(32768 / row_values, 1, 32);
}

std::vector<Matrix> run_in_pieces(std::size_t rows, std::size_t piece,
                                  const std::function<std::vector<Matrix>(Index, Index)>& run) {
  if (rows <= piece) return run(0, static_cast<Index>(rows));
  std::vector<std::vector<Matrix>> pieces((rows + piece - 1) / piece);
  data::parallel_chunks(rows, piece, [&](std::size_t first, std::size_t size) {
    pieces[first / piece] = run(static_cast<Index>(first), static_cast<Index>(size));
  });
  std::vector<Matrix> outputs(pieces[0].size());
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const Index columns = pieces[0][output].cols();
    const bool even = std::ranges::all_of(pieces, [&](const auto& part) {
      return output < part.size() && part[output].cols() == columns;
    });
    outputs[output].resize(static_cast<Index>(rows), even ? columns : 0);
    for (std::size_t i = 0; even && i < pieces.size(); ++i) {
      outputs[output].middleRows(static_cast<Index>(i * piece), pieces[i][output].rows()) =
          pieces[i][output];
    }
  }
  return outputs;
}

}  // namespace faultline::oracle
