#pragma once

#include "data/formats/hdf5.hpp"
#include "oracle/graph/session.hpp"

/// The networks that Faultline trains are kept as the bytes of ONNX files. `name` is for messages.
namespace faultline::oracle {

/// It runs on the GPU where one is in use.
std::shared_ptr<const Session> open_own_network(const std::string& onnx, const std::string& name);
/// For further training.
Graph graph_of_own_network(const std::string& onnx, const std::string& name);

void write_network(data::Hdf5Writer& file, const std::string& path, const std::string& onnx);
/// Refuses one that names other files.
std::string read_network(const data::Hdf5Reader& file, const std::string& path);

}  // namespace faultline::oracle
