// One function for each command of sketchctl (docs/cli.md).

#ifndef SKETCHD_CLI_COMMANDS_H_
#define SKETCHD_CLI_COMMANDS_H_

#include "cli/arguments.h"

namespace sketchd::cli {

// edit_commands.cc
Command Add, Remove;

// query_commands.cc
Command Contains, Count, Distinct, Top, Quantile, Rank, Similarity, Overlap;

// document_commands.cc
Command Index, Similar, ListClusters;

// blocklist_commands.cc
Command LoadFeed, AddRules, RemoveRules, ListSources, ListRules, DropSource,
    RollBack, CheckUrls, PullFilter, ExportRules;

// bench_command.cc
Command Bench;
// sketch_commands.cc
Command Create, Expire, Info, List, Rename, Delete, Merge, Export, Import,
    Snapshot, Backup, Status;

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_COMMANDS_H_
