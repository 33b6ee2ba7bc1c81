#include "engine/repair/files.hpp"

#include "core/error.hpp"

namespace faultline {

void RepairFiles::claim(const Outputs& outputs) const {
  std::ignore = outputs.file({".onnx"});
  for (const Path& path : {card, control(), result(), examples(), report(), journal()})
    outputs.claim(path);
}

void RepairFiles::require_apart_from(const oracle::Model& original) const {
  std::vector<Path> files = original.network->facts.files;
  files.push_back(original.card.source);
  for (const Path& file : files) {
    for (const Path& path : {model, card, control()}) {
      if (std::error_code absent; std::filesystem::equivalent(file, path, absent))
        throw InputError(path, "it belongs to the original model, which is never touched",
                         "Choose another name with -o.");
    }
  }
}

}  // namespace faultline
