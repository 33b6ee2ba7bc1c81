#include "oracle/models/own_network.hpp"

#include "core/error.hpp"
#include "oracle/graph/fusion.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/importers/onnx_file.hpp"
#include "oracle/importers/onnx_graph.hpp"

namespace faultline::oracle {

std::shared_ptr<const Session> open_own_network(const std::string& onnx, const std::string& name) {
  auto session = std::make_shared<Session>(with_norms_folded(onnx), name);
  if (is_on_gpu()) session->hand_over_to(forward_on_torch(graph_of_own_network(onnx, name)));
  return session;
}

Graph graph_of_own_network(const std::string& onnx, const std::string& name) {
  const Session session(onnx, name);
  try {
    return import_onnx(onnx, session.input_shape(), 1, session.output_names());
  } catch (const GraphError& reason) {
    throw InputError(name, fmt::format("it cannot be trained ({})", reason.what()),
                     "Make a generator file with `faultline train`.");
  }
}

void write_network(data::Hdf5Writer& file, const std::string& path, const std::string& onnx) {
  file.write(path,
             data::ArrayView(reinterpret_cast<const std::uint8_t*>(onnx.data()), {onnx.size()}));
}

std::string read_network(const data::Hdf5Reader& file, const std::string& path) {
  const std::vector<std::uint8_t> stored = file.read(path).bytes;
  std::string onnx(stored.begin(), stored.end());
  require_self_contained(onnx, file.name());
  return onnx;
}

}  // namespace faultline::oracle
