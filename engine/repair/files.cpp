#include "engine/repair/files.hpp"

namespace faultline {

void RepairFiles::claim(const Outputs& outputs) const {
  std::ignore = outputs.file({".onnx"});
  for (const Path& path : {card, control(), result(), examples(), report()}) outputs.claim(path);
}

}  // namespace faultline
