#pragma once

#include "engine/runs/outputs.hpp"
#include "engine/runs/resume.hpp"

namespace faultline {

/// Where the results of `retrain` go.
struct RepairFiles {
  explicit RepairFiles(const Path& new_model)
      : model(new_model),
        card(Path(new_model).replace_extension(".ini")),
        folder(Path(new_model).replace_extension().concat("-report")) {}

  [[nodiscard]] Path control() const { return folder / "control.onnx"; }
  [[nodiscard]] Path result() const { return folder / "retrain.json"; }
  [[nodiscard]] Path examples() const { return folder / "examples.h5"; }
  [[nodiscard]] Path report() const { return folder / "report.html"; }
  [[nodiscard]] Path journal() const { return journal_path(model, "training"); }

  /// All but the journal.
  void claim(const Outputs& outputs) const;

  Path model;
  Path card;
  Path folder;
};

}  // namespace faultline
