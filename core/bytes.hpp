#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

/// Plain values as bytes, for messages between ranks and for journals.
namespace faultline {

template <class Values>
std::string_view bytes_of_values(const Values& values) {
  static_assert(std::is_trivially_copyable_v<typename Values::value_type>);
  return {reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()};
}

template <class Value>
std::vector<Value> values_in(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

}  // namespace faultline
