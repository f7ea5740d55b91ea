// The commands under `blocklist`.

#include <format>

#include "cli/syntax.h"

namespace sketchd::cli {
namespace {

using blocklist::Scope;

template <class T>
CLI::Option* AddChoice(CLI::App& app, const std::string& flag,
                       const std::vector<std::pair<std::string, T>>& choices,
                       std::optional<T>& target, const std::string& help) {
  std::string names;
  for (const auto& [name, value] : choices)
    names += (names.empty() ? "" : "|") + name;
  const auto parse = [choices,
                      names](const std::string& text) -> absl::StatusOr<T> {
    for (const auto& [name, value] : choices) {
      if (name == text) return value;
    }
    return InvalidArgument("{} is not one of {}", Quoted(text), names);
  };
  return AddParsed(app, flag, names, parse, target, help);
}

CLI::App& AddOnList(const Commands& commands, Command* command,
                    const std::string& name, const std::string& help,
                    const std::string& arguments = "") {
  CLI::App& app =
      commands.Add(command, name, help,
                   std::format("blocklist {} malware{}{}", name,
                               arguments.empty() ? "" : " ", arguments));
  app.add_option("LIST", commands.args.name, "The blocklist")->required();
  return app;
}

CLI::App& WithUrls(CLI::App& app, Arguments& args, const char* what = "URL") {
  CLI::Option* given = app.add_option(
      what, args.items.arguments, "If none, read lines from standard input");
  app.add_option("--file", args.items.text.path,
                 "Read this file, plain or compressed")
      ->type_name("FILE")
      ->excludes(given);
  return app;
}

std::vector<std::pair<std::string, FeedFormat>> WritableFormats() {
  return {{"list", FeedFormat::kList},
          {"hosts", FeedFormat::kHosts},
          {"adblock", FeedFormat::kAdblock},
          {"dnsmasq", FeedFormat::kDnsmasq},
          {"rpz", FeedFormat::kRpz}};
}

void DeclareExport(const Commands& commands) {
  CLI::App& app = AddOnList(commands, ExportRules, "export",
                            "Write the merged rules for a resolver or a proxy, "
                            "and count what its format cannot say",
                            "malware.rpz --format rpz");
  app.add_option("FILE", commands.args.path, "By default, standard output");
  AddChoice(app, "--format", WritableFormats(), commands.args.feed.format,
            "What reads it")
      ->required();
}

void DeclareLoad(const Commands& commands) {
  Arguments& args = commands.args;
  CLI::App& load = AddOnList(
      commands, LoadFeed, "load",
      "Replace a source's rules with a feed's, creating the list if need be",
      "urlhaus.csv.gz");
  load.add_option("FILE", args.feed.text.path, "Or - for standard input")
      ->required();
  load.add_option("--source", args.source, "By default, the file's name");
  auto formats = WritableFormats();
  formats.insert(formats.end(), {{"unbound", FeedFormat::kUnbound},
                                 {"csv", FeedFormat::kCsv},
                                 {"json", FeedFormat::kJson},
                                 {"urls", FeedFormat::kList},
                                 {"domains", FeedFormat::kList}});
  AddChoice(load, "--format", formats, args.feed.format,
            "By default, the file's first lines tell");
  load.add_option("--column", args.feed.field,
                  "The URLs' column in CSV, or key in JSON")
      ->type_name("NAME")
      ->capture_default_str();
  load.add_option("--header", args.feed.header,
                  "The header of a table that has none, such as url,date")
      ->type_name("LINE");
  load.add_option("--encoding", args.feed.text.encoding,
                  "For text that is not UTF-8 and has no byte order mark")
      ->type_name("NAME");
  load.add_flag("--dry-run", args.load.dry_run,
                "Report what would happen, and change nothing");
  load.add_flag("--allow-shrink", args.load.allow_shrink,
                "Take a feed that is empty, or under half its former size");
}

void DeclareOwnRules(const Commands& commands) {
  Arguments& args = commands.args;
  const auto declare = [&](Command* command, v1::OwnRules set, const char* name,
                           const char* help) {
    const bool of_hosts = set == v1::OWN_RULES_PROTECTED;
    CLI::App& app = WithUrls(
        AddOnList(commands, command, name, help,
                  of_hosts ? "shared.example" : "a.example/kit --scope dir"),
        args, of_hosts ? "HOST" : "URL");
    app.parse_complete_callback([&args, set] { args.own = set; });
    if (of_hosts) return;
    AddChoice<Scope>(
        app, "--scope",
        {{"url", Scope::kUrl},
         {"dir", Scope::kDirectory},
         {"host", Scope::kHost},
         {"domain", Scope::kDomain},
         {"range", Scope::kRange}},
        args.scope,
        "What each rule covers; by default a bare name is a domain");
  };
  declare(AddRules, v1::OWN_RULES_BLOCKED, "add",
          "Block URLs or ranges of addresses, whatever the feeds say");
  declare(RemoveRules, v1::OWN_RULES_BLOCKED, "remove", "Undo `add`");
  declare(AddRules, v1::OWN_RULES_ALLOWED, "allow",
          "Allow URLs or ranges of addresses, whatever the feeds say");
  declare(RemoveRules, v1::OWN_RULES_ALLOWED, "unallow", "Undo `allow`");
  declare(AddRules, v1::OWN_RULES_PROTECTED, "protect",
          "Keep feeds from blocking the whole of a shared host");
  declare(RemoveRules, v1::OWN_RULES_PROTECTED, "unprotect",
          "Let feeds block the whole of a host");
}

}  // namespace

void DeclareBlocklists(const Commands& parent) {
  const Commands commands{
      *parent.parent.add_subcommand("blocklist", "Work with URL blocklists")
           ->require_subcommand(1),
      parent.args};
  Arguments& args = commands.args;
  DeclareLoad(commands);
  DeclareExport(commands);
  WithUrls(AddOnList(commands, CheckUrls, "check",
                     "Say whether URLs are blocked", "https://a.example/x"),
           args);
  DeclareOwnRules(commands);
  AddOnList(commands, ListSources, "sources", "List the sources");
  AddOnList(commands, ListRules, "rules",
            "List a source's rules, or the operator's own", "urlhaus.csv.gz")
      .add_option("SOURCE,--source", args.source, "By default, the operator's");
  AddOnList(commands, DropSource, "drop-source", "Drop a source and its rules",
            "old.txt")
      .add_option("SOURCE,--source", args.source, "The source")
      ->required();
  AddOnList(commands, RollBack, "rollback", "Undo a source's last load")
      .add_option("SOURCE,--source", args.source,
                  "By default, the one that was loaded last");
  AddOnList(commands, PullFilter, "pull",
            "Leave the current compact filter in a file", "malware.filter")
      .add_option("FILE", args.path,
                  "If it holds an earlier one, only the changes are fetched")
      ->required();
}

}  // namespace sketchd::cli
