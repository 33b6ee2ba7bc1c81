#include "apps/cli/command.hpp"
#include "apps/options/fitting.hpp"
#include "apps/options/outputs.hpp"
#include "apps/options/referee_options.hpp"
#include "apps/options/resume.hpp"
#include "apps/options/selection_options.hpp"
#include "apps/repair/retraining.hpp"

namespace faultline::apps {
Command retrain_command() {
  return {
      "retrain",
      "MODEL --data D --add RUN -o new.onnx",
      "Repair a model with findings, and measure it beside a control.",
      1,
      1,
      joined(
          {data_options(),
           output_options("new.onnx", "The new model. Its card and its report are put beside it."),
           {{"add", "RUN", "A run whose findings to learn from. It may be repeated.", true},
            {"vetted-only", "", "Leave out the unvetted failures that a run kept."}},
           selection_options(),
           {{"share", "S", "Repeat the findings until they are this share of the images (0.6)."},
            {"rounds", "N", "Search and repair so many times (2, or 1 without searches)."},
            {"epochs", "N", "A round's budget in passes over the real images (10)."},
            {"steps", "N", "A round's budget in steps."},
            {"time", "TIME", "Budget for all the training, the control's too."}},
           fit_options("3% of the mean size of the weights"),
           {{"no-control", "", "Train no control."},
            resume_option(),
            {"checkpoint", "TIME", "How often to save progress (15s, which is also the most)."},
            {"queries", "N", "Budget of each fresh search; 0 for none (the run's, up to 50,000)."},
            {"generator", "gen.h5", "For the fresh searches (the run's)."},
            {"pose", "RANGE",
             "How far they turn, scale and shift images: wide, mild or none (wide)."}},
           referee_options()}),
      retrain,
      {"model.onnx --data images --add run -o repaired.onnx"}};
}

}  // namespace faultline::apps
