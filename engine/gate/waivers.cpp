#include "engine/gate/waivers.hpp"

#include "core/error.hpp"
#include "data/formats/csv.hpp"
#include "engine/inputs/classes.hpp"
#include "engine/report/sentences.hpp"

namespace faultline {
namespace {

bool covers_everything(const Waivers& waivers, int classes) {
  for (int label = 0; label < classes; ++label) {
    if (waivers.covering(label, kAnyClass)) continue;
    for (int answer = 0; answer < classes; ++answer) {
      if (answer != label && !waivers.covering(label, answer)) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<Waivers::Confusion> Waivers::covering(int label, int answer) const {
  for (const Confusion& confusion : {Confusion(label, answer),
                                     {label, kAnyClass},
                                     {kAnyClass, answer},
                                     {kAnyClass, kAnyClass}}) {
    if (names.contains(confusion)) return confusion;
  }
  return {};
}

Waivers read_waivers(std::unique_ptr<data::Stream> stream,
                     const std::vector<std::string>& class_names) {
  const std::string file = stream->name();
  const auto name_of = [&](int label) { return label == kAnyClass ? "*" : class_names[label]; };
  Waivers waivers;
  for (const auto& [cells, place] : data::read_columns(std::move(stream), {"label", "answer"})) {
    const int label = class_or_any(cells[0], class_names, place);
    const int answer = class_or_any(cells[1], class_names, place);
    waivers.names[{label, answer}] = name_of(label) + " as " + name_of(answer);
  }
  if (covers_everything(waivers, static_cast<int>(class_names.size())))
    throw InputError(file, "it waives every mistake, so any model would pass",
                     "List only the confusions that you accept.");
  return waivers;
}

}  // namespace faultline
