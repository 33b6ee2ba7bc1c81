#include "oracle/importers/safetensors.hpp"

#include <Eigen/Core>
#include <nlohmann/json.hpp>

#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"

namespace faultline::oracle {
namespace {

template <class Stored>
Weight stored_weight(const Shape& shape, std::string_view bytes) {
  if (bytes.size() != size_of(shape) * sizeof(Stored))
    throw GraphError("a tensor has a wrong length");
  // The bytes need not be aligned.
  std::vector<Stored> values(bytes.size() / sizeof(Stored));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  Weight weight = Weight::filled(shape, 0);
  std::ranges::transform(values, weight.values.begin(),
                         [](Stored value) { return static_cast<float>(value); });
  return weight;
}

}  // namespace

std::map<std::string, Weight> read_safetensors(const Path& path) {
  const std::string file = read_file(path, limits::kModelBytes);
  const auto damaged = [&] {
    return InputError(path, "it is truncated, or is not safetensors", kCopyAgain);
  };
  std::uint64_t header = 0;
  file.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (file.size() < sizeof header ||
      header > std::min(file.size() - sizeof header, limits::kTextBytes))
    throw damaged();
  const std::string_view values = std::string_view(file).substr(sizeof header + header);
  std::map<std::string, Weight> weights;
  try {
    const auto entries = nlohmann::json::parse(file.substr(sizeof header, header));
    std::uint64_t total = 0;
    for (const auto& [name, entry] : entries.items()) {
      if (name == "__metadata__") continue;
      const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
      // Ranges that overlap could ask for any amount of memory.
      total += end - begin;
      if (begin > end || end > values.size() || total > values.size()) throw damaged();
      const std::string_view bytes = values.substr(begin, end - begin);
      const auto shape = entry.at("shape").get<Shape>();
      const auto type = entry.at("dtype").get<std::string>();
      if (type == "F32") weights[name] = stored_weight<float>(shape, bytes);
      if (type == "F16") weights[name] = stored_weight<Eigen::half>(shape, bytes);
      if (type == "BF16") weights[name] = stored_weight<Eigen::bfloat16>(shape, bytes);
    }
  } catch (const nlohmann::json::exception&) {
    throw damaged();
  } catch (const GraphError&) {
    throw damaged();
  }
  return weights;
}

}  // namespace faultline::oracle
