// What the files that declare sketchctl's commands share.

#ifndef SKETCHD_CLI_SYNTAX_H_
#define SKETCHD_CLI_SYNTAX_H_

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "cli/commands.h"
#include "core/base/text.h"

namespace sketchd::cli {

// An option whose text `parse` turns into `target`.
CLI::Option* AddParsed(CLI::App& app, const std::string& flag,
                       const std::string& type, auto parse, auto& target,
                       const std::string& help) {
  const auto assign = [flag, parse, &target](const std::string& text) {
    const auto parsed = parse(text);
    if (!parsed.ok())
      throw CLI::ValidationError(flag, MessageOf(parsed.status()));
    target = *parsed;
  };
  return app.add_option_function<std::string>(flag, assign, help)
      ->type_name(type);
}

// Declares commands under `parent`, which fill `args`.
struct Commands {
  CLI::App& Add(Command* command, const std::string& name,
                const std::string& help, const std::string& example) const {
    CLI::App& app = *parent.add_subcommand(name, help);
    app.footer("Example: sketchctl " + example);
    app.preparse_callback(
        [&args = args, command](size_t) { args.command = command; });
    return app;
  }

  // One whose first argument is a sketch's name.
  CLI::App& AddNamed(Command* command, const std::string& name,
                     const std::string& help,
                     const std::string& example) const {
    CLI::App& app = Add(command, name, help, example);
    app.add_option("NAME", args.name, "The sketch")->required();
    return app;
  }

  CLI::App& parent;
  Arguments& args;
};

// create_syntax.cc: `create` and `expire`.
void DeclareCreation(const Commands& commands);
// bench_syntax.cc
void DeclareBench(const Commands& commands);
// blocklist_syntax.cc
void DeclareBlocklists(const Commands& commands);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_SYNTAX_H_
