#include "apps/runs/search_run.hpp"

namespace faultline::apps {

Command diff_command() {
  return {"diff",
          "A B [C...] --data D [--generator gen.h5] -o RUN",
          "Find realistic images on which models disagree, and report them.",
          2,
          kMostTestedModels,
          joined({search_options(2, "nsga2, or anchored when the generator is weak"),
                  {resume_option(), alone_option()},
                  fuzzer_options(),
                  training_options(),
                  tuning_options()}),
          [](const Arguments& arguments, Console& console) {
            return run_search("diff", arguments, console);
          },
          {"old.onnx new.onnx --data images --time 10m -o run",
           "old.onnx new.onnx --data images --time 10m -o run --resume",
           "old.h5 new.h5 --data images --generator gen.h5 --queries 100000 -o run"}};
}

}  // namespace faultline::apps
