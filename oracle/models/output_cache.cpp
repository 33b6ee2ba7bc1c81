#include "oracle/models/output_cache.hpp"

#include <fmt/ranges.h>

#include "core/bytes.hpp"
#include "core/files.hpp"
#include "core/random.hpp"
#include "oracle/importers/hub.hpp"
#include "oracle/models/network.hpp"

namespace faultline::oracle {

namespace {

Path cache_file_of(const Network::Facts& facts) {
  if (!facts.is_defined_by_files) return {};
  std::string identity = facts.format;
  for (const Path& file : facts.files) identity += sha256_of_file(file);
  return own_cache_folder() / "outputs" / fmt::format("{:.24}.h5", sha256_of_text(identity));
}

/// Another CPU, runtime or importer rounds differently, which shows in the answer to some noise.
std::string runtime_of(const Network& network, const Shape& shape) {
  Random random(0);
  const Matrix noise =
      Matrix::NullaryExpr(1, size_of(shape), [&] { return random.uniform(-2, 2); });
  std::string text = Session::runtime_version();
  for (const Matrix& output : network.run(noise, shape)) text += bytes_of_values(values_of(output));
  return text;
}

}  // namespace

std::string OutputCache::setting_of(const Network& network, const InputForm& form,
                                    const Scaling& scaling) {
  const std::scoped_lock lock(mutex_);
  if (!rows_) {
    // HDF5 serves one thread at a time, and two networks may be new together.
    static std::mutex opening;
    const std::scoped_lock only_reader(opening);
    rows_.emplace(cache_file_of(network.facts));
  }
  std::string& runtime = runtimes_[form.tensor];
  if (runtime.empty() && network.facts.is_defined_by_files)
    runtime = sha256_of_text(runtime_of(network, form.tensor));
  return fmt::format("{} {} {} {} {}", runtime, fmt::join(form.tensor, "x"),
                     static_cast<int>(form.layout), scaling.card_lines(),
                     sha256_of_text(bytes_of_values(scaling.pixel_mean)));
}

std::vector<Matrix> OutputCache::of(const Network& network, data::ImageView images,
                                    const InputForm& form, const Scaling& scaling) {
  if (!is_large(form) || images.count() == 0)
    return network.run(preprocess(images, form, scaling), form.tensor);
  const data::Images resized = data::resized(images, form.image, form.resizing);
  const auto run = [&](data::ImageView some) {
    return network.run(preprocess(some, {form.layout, form.image, form.tensor}, scaling),
                       form.tensor);
  };
  const std::string setting = setting_of(network, form, scaling);
  if (!rows_) return run(resized);
  data::RowCache& known = *rows_;
  std::vector<std::string> keys;
  std::vector<RowVector> rows;
  std::vector<std::size_t> unknown;
  for (std::size_t row = 0; row < resized.count(); ++row) {
    keys.push_back(sha256_of_text(setting + sha256(resized[row].pixels)).substr(0, 24));
    if (rows.emplace_back(known.find(keys.back()).value_or(RowVector())).size() == 0)
      unknown.push_back(row);
  }
  if (!unknown.empty()) {
    std::vector<Matrix> outputs = run(data::select(resized, unknown));
    // Only a lone output of scores is kept.
    if (outputs.size() != 1 || outputs[0].cols() == 0)
      return unknown.size() == rows.size() ? outputs : run(resized);
    for (Index place = 0; const std::size_t row : unknown) {
      rows[row] = outputs[0].row(place++);
      known.add(keys[row], rows[row]);
    }
  }
  Matrix all(rows.size(), rows[0].size());
  for (Index row = 0; row < all.rows(); ++row) {
    if (rows[row].size() != all.cols()) return run(resized);
    all.row(row) = rows[row];
  }
  return {std::move(all)};
}

}  // namespace faultline::oracle
