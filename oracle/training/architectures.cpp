#include "oracle/training/architectures.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/error.hpp"
#include "core/text.hpp"

namespace faultline::oracle {
namespace {

// The LeNets are DeepXplore's, so that neuron counts compare with the testing literature.
void lenet1(Layers& net) { net.conv(4, 5).relu().max_pool().conv(12, 5).relu().max_pool(); }

void lenet_trunk(Layers& net) { net.conv(6, 5).relu().max_pool().conv(16, 5).relu().max_pool(); }

void lenet4(Layers& net) {
  lenet_trunk(net);
  net.dense(84).relu();
}

void lenet5(Layers& net) {
  lenet_trunk(net);
  net.dense(120).relu().dense(84).relu();
}

void small_vgg(Layers& net) {
  for (const int filters : {32, 64, 128}) {
    net.conv(filters, 3).batch_norm().relu().conv(filters, 3).batch_norm().relu().max_pool();
  }
  net.dense(128).relu().apply(Op::dropout, 0.3F);
}

/// He et al., "Deep Residual Learning for Image Recognition", with projection shortcuts.
void resnet20(Layers& net) {
  net.conv(16, 3).batch_norm().relu();
  for (const int filters : {16, 32, 64}) {
    for (int block = 0; block < 3; ++block) {
      const int stride = filters != net.shape()[0] ? 2 : 1;
      const Value entry = net.top;
      const Value shortcut = stride == 1 ? entry : net.conv(filters, 1, stride).batch_norm().top;
      net.top = entry;
      net.conv(filters, 3, stride).batch_norm().relu().conv(filters, 3).batch_norm();
      net.add({.op = Op::add, .inputs = {shortcut}}).relu();
    }
  }
  net.add({.op = Op::mean, .axes = {1, 2}});
}

const std::map<std::string, void (*)(Layers&)>& architectures() {
  static const std::map<std::string, void (*)(Layers&)> table{{"lenet1", lenet1},
                                                              {"lenet4", lenet4},
                                                              {"lenet5", lenet5},
                                                              {"vgg", small_vgg},
                                                              {"resnet20", resnet20}};
  return table;
}

}  // namespace

std::vector<std::string> architecture_names() {
  std::vector<std::string> names;
  for (const auto& [name, build] : architectures()) names.push_back(name);
  return names;
}

Graph make_classifier(const std::string& architecture, data::ImageShape shape, int class_count,
                      const Random& random) {
  std::string name = lower(architecture);
  std::erase(name, '-');
  if (!architectures().contains(name)) {
    throw InputError("--arch", "there is no architecture " + quote(architecture),
                     fmt::format("Choose one of: {}.", fmt::join(architecture_names(), ", ")));
  }
  Layers net(planar_shape(shape), random);
  architectures().at(name)(net);
  return net.dense(class_count).output("logits").graph;
}

}  // namespace faultline::oracle
