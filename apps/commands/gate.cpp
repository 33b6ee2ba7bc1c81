#include "apps/gate/gate.hpp"

#include "apps/options/outputs.hpp"
#include "apps/runs/search_run.hpp"

namespace faultline::apps {

Command gate_command() {
  return {
      "gate",
      "REFERENCE CANDIDATE --data D [--generator gen.h5] -o FOLDER",
      "Decide in CI whether a candidate may replace a reference model.",
      2,
      2,
      joined(
          {output_options("FOLDER", "For junit.xml, summary.md, gate.json and the two searches."),
           {{"queries", "N", "Budget of the two searches together (40,000)."},
            {"suite", "SET",
             "A saved run or set, on which nothing may get worse. It may be repeated.", true},
            {"waivers", "FILE.csv", "Confusions to accept, with the columns label and answer."},
            {"tolerance", "SHARE", "Accuracy on real images that the candidate may lose (0)."},
            {"suite-tolerance", "SHARE", "The share of a suite that may get worse (0)."},
            {"max-ratio", "R", "Regressions that the search may find for each fix (2)."},
            resume_option()},
           without(search_options(2, "nsga2"), {"output", "force", "method", "queries", "time",
                                                "wrong", "black-box", "tune-steps", "tune-time"}),
           training_options()}),
      run_gate,
      {"old.onnx new.onnx --data images --generator gen.h5 --suite run -o verdict"}};
}

}  // namespace faultline::apps
