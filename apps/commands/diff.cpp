#include "apps/search_run.hpp"

namespace faultline::apps {

Command diff_command() {
  return {"diff",
          "A B [C...] --data D [--generator gen.h5] -o RUN",
          "Find realistic images on which models disagree, and report them.",
          2,
          kMostTestedModels,
          joined({search_options(2, "nsga2, or anchored when the generator is weak"),
                  fuzzer_options(), training_options(), tuning_options()}),
          [](const Arguments& arguments, Console& console) {
            return run_search("diff", arguments, console);
          }};
}

}  // namespace faultline::apps
