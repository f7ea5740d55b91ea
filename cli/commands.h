// One function for each command of sketchctl (docs/cli.md).

#ifndef SKETCHD_CLI_COMMANDS_H_
#define SKETCHD_CLI_COMMANDS_H_

#include "cli/arguments.h"

namespace sketchd::cli {

// item_commands.cc
Command Add, Contains, Count, Distinct;

// ranking_commands.cc
Command Top, Quantile, Rank;

// sketch_commands.cc
Command Create, Info, List, Rename, Delete, Merge, Export, Import, Snapshot,
    Status;

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_COMMANDS_H_
