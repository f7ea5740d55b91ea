#ifndef SKETCHD_CLI_COMMAND_LINE_H_
#define SKETCHD_CLI_COMMAND_LINE_H_

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace sketchd::cli {

// Parses the words after the program's name. It exits after --help or a
// mistake, and after `--complete`, with which a shell asks what could follow
// $COMP_LINE.
void ParseOrExit(CLI::App& app, std::vector<std::string> words);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_COMMAND_LINE_H_
