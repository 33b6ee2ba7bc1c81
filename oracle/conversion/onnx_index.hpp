#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <string>
#include <vector>

namespace faultline::oracle {

/// Finds the nodes of an ONNX graph by their tensors. It points into the graph, whose nodes may be
/// changed through it.
struct OnnxIndex {
  explicit OnnxIndex(onnx::GraphProto& graph) {
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      for (const std::string& name : node.input()) users[name].push_back(&node);
      for (const std::string& name : node.output()) makers[name] = &node;
    }
  }

  /// The DequantizeLinear that gives a node its input at this position, or null.
  [[nodiscard]] onnx::NodeProto* dequantiser(const onnx::NodeProto& node, int position) const {
    const auto maker =
        position < node.input_size() ? makers.find(node.input(position)) : makers.end();
    return maker != makers.end() && maker->second->op_type() == "DequantizeLinear" ? maker->second
                                                                                   : nullptr;
  }

  /// Those that read these whole numbers, also after nodes that move them.
  [[nodiscard]] std::vector<onnx::NodeProto*> readers_of(const std::string& whole) const {
    std::vector<onnx::NodeProto*> readers;
    for (onnx::NodeProto* user : users_of(whole)) {
      if (user->op_type() == "DequantizeLinear") {
        readers.push_back(user);
      } else if (user->op_type() != "Shape") {
        for (const std::string& output : user->output())
          std::ranges::copy(readers_of(output), std::back_inserter(readers));
      }
    }
    return readers;
  }

  [[nodiscard]] std::vector<onnx::NodeProto*> users_of(const std::string& tensor) const {
    return users.contains(tensor) ? users.at(tensor) : std::vector<onnx::NodeProto*>();
  }

  std::map<std::string, onnx::NodeProto*> makers;
  std::map<std::string, std::vector<onnx::NodeProto*>> users;
};

}  // namespace faultline::oracle
