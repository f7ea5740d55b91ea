#include "cli/arguments.h"

#include <cstdlib>

#include "cli/command_line.h"
#include "cli/row_values.h"
#include "cli/syntax.h"
#include "cli/whole_file.h"

namespace sketchd::cli {
namespace {

void AddSkipMissing(CLI::App& app, Arguments& args) {
  app.add_flag_callback(
      "--skip-missing",
      [&] { args.others.if_missing = client::IfMissing::kSkip; },
      "Leave out names that do not exist");
}

CLI::Option* AddReplace(CLI::App& app, Arguments& args) {
  return app.add_flag_callback(
      "--replace", [&] { args.if_exists = client::IfExists::kReplace; },
      "Replace a sketch of that name");
}

CLI::Option* AddEncoding(CLI::App& app, Arguments& args) {
  return app
      .add_option("--encoding", args.items.text.encoding,
                  "For text that is not UTF-8 and has no byte order mark")
      ->type_name("NAME");
}

CLI::App& WithItems(CLI::App& app, Arguments& args) {
  ItemSource& items = args.items;
  CLI::Option* given = app.add_option(
      "ITEM", items.arguments, "If none, read lines from standard input");
  CLI::Option* words =
      app.add_flag("--words", items.words, "Split the text into words");
  app.add_option("--file", items.text.path,
                 "Read this file, plain or compressed")
      ->type_name("FILE")
      ->excludes(given);
  CLI::Option* column = app.add_option("--column", items.column,
                                       "Take this column of a CSV or TSV file")
                            ->type_name("NAME")
                            ->excludes(given);
  app.add_option("--header", items.table.csv.header,
                 "The header of a table that has none, such as time,page")
      ->type_name("LINE")
      ->needs(column);
  app.add_option_function<std::string>(
         "--total-row",
         [&](const std::string& choice) {
           items.table.total_row =
               choice == "keep" ? TotalRow::kKeep : TotalRow::kSkip;
         },
         "For a table whose first or last row starts with \"Total\"")
      ->check(CLI::IsMember({"skip", "keep"}))
      ->needs(column);
  app.add_flag_callback(
         "--no-quotes", [&] { items.table.csv.has_quotes = false; },
         "For a table in which a quote is plain text")
      ->needs(column);
  CLI::Option* field =
      app.add_option("--field", items.field,
                     "Take this field of JSON Lines, such as user.id")
          ->type_name("PATH")
          ->excludes(given, column);
  CLI::Option* log_field =
      app.add_option(
             "--log-field", items.log_field,
             "Take this field of an nginx or Apache access log, such as path")
          ->type_name("NAME")
          ->excludes(given, column, field);
  CLI::Option* encoding = AddEncoding(app, args)->excludes(given);
  app.add_flag("--raw", items.text.raw, "Take each line's bytes as they are")
      ->excludes(words, column, field, log_field, encoding);
  return app;
}

CLI::Option* AddTimeZone(CLI::App& app, Arguments& args) {
  return AddParsed(app, "--time-zone", "ZONE", ParseTimeZone, args.time_zone,
                   "For times that have no offset, such as Europe/Paris");
}

CLI::App& WithSpan(CLI::App& app, Arguments& args) {
  // Options are read in the order that they are declared in, so this comes
  // first.
  AddTimeZone(app, args);
  const auto parse_time = [&args](const std::string& text) {
    return ParseRowTime(text, args.time_zone);
  };
  CLI::Option* last =
      AddParsed(app, "--last", "DURATION", ParseDuration, args.span.last,
                "Ask about this much of a window");
  AddParsed(app, "--from", "TIME", parse_time, args.span.from,
            "Ask about a window from this time")
      ->excludes(last);
  AddParsed(app, "--to", "TIME", parse_time, args.span.to,
            "Ask about a window up to this time")
      ->excludes(last);
  app.add_flag("--whole-slices", args.span.whole_slices,
               "Accept a short span that slices stretch");
  app.add_flag("--by-slice", args.by_slice,
               "Answer for each slice of a window");
  return app;
}

void AddAllowStale(CLI::App& app, Arguments& args) {
  app.add_flag("--allow-stale", args.allow_stale,
               "In a cluster, take the replica as it is");
}

// For a query that can be about a union, or a part of a window.
CLI::App& WithScope(CLI::App& app, Arguments& args) {
  app.add_option("--with", args.others.names,
                 "Ask about this sketch too; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  CLI::Option* prefix = app.add_option("--prefix", args.others.prefix,
                                       "Also with all that start with this");
  app.add_option("--under", args.others.prefix,
                 "In place of NAME: all that start with this")
      ->type_name("PREFIX")
      ->excludes(prefix);
  CLI::Option* each = app.add_flag_callback(
      "--each", [&] { args.grouping.emplace(); },
      "Answer for each sketch by itself");
  const auto parse_part =
      [](const std::string& text) -> absl::StatusOr<client::Grouping> {
    SKETCHD_ASSIGN_OR_RETURN(const uint64_t part, ParseCount(text));
    if (part == 0 || part > wire::kMaxNameBytes)
      return InvalidArgument("a name's parts count from 1");
    return client::Grouping{part};
  };
  AddParsed(app, "--group-by", "N", parse_part, args.grouping,
            "Answer for each value of the names' Nth part, between colons")
      ->excludes(each);
  AddSkipMissing(app, args);
  AddAllowStale(app, args);
  return WithSpan(app, args);
}

// The token is no flag, since other users can see those.
void DeclareCredentials(CLI::App& app, client::Credentials& credentials) {
  const auto read = [](const std::string& path) -> absl::StatusOr<std::string> {
    SKETCHD_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
    if (Trim(text).empty()) return InvalidArgument("{} is empty", Quoted(path));
    return std::string(Trim(text));
  };
  const auto add_file = [&](const char* flag, const char* variable,
                            std::string& target, const char* help) {
    return AddParsed(app, flag, "FILE", read, target, help)->envname(variable);
  };
  app.add_flag("--tls", credentials.tls, "Use TLS, and trust the system's CAs")
      ->envname("SKETCHD_TLS");
  add_file("--tls-ca", "SKETCHD_TLS_CA", credentials.ca,
           "Use TLS, and trust this CA");
  CLI::Option* cert =
      add_file("--tls-cert", "SKETCHD_TLS_CERT", credentials.certificate,
               "Show the server this certificate");
  cert->needs(add_file("--tls-key", "SKETCHD_TLS_KEY", credentials.key,
                       "Its private key")
                  ->needs(cert));
  add_file("--token-file", "SKETCHD_TOKEN_FILE", credentials.token,
           "Send this token; or put the token itself in SKETCHD_TOKEN");
  if (const char* token = std::getenv("SKETCHD_TOKEN"))
    credentials.token = Trim(token);
}

void DeclareEdits(const Commands& commands) {
  Arguments& args = commands.args;
  CLI::App& add =
      WithItems(commands.AddNamed(Add, "add", "Add items",
                                  "add words --file book.txt --words"),
                args);
  CLI::Option* weight = AddParsed(add, "--weight", "N", ParseCount, args.weight,
                                  "Count each item this many times");
  CLI::Option* time = AddParsed(add, "--time", "TIME", ParseInstant, args.time,
                                "For a window: when the items happened");
  add.add_option("--weight-column,--weight-field", args.weight_column,
                 "Take each row's weight from here")
      ->type_name("NAME")
      ->excludes(weight);
  CLI::Option* times =
      add.add_option("--time-column,--time-field", args.time_column,
                     "For a window: take each row's time from here")
          ->type_name("NAME")
          ->excludes(time);
  AddTimeZone(add, args)->needs(times);
  AddParsed(add, "--skip-bad", "N", ParseCount, args.most_bad_lines,
            "Leave out up to this many bad lines, and report them")
      ->excludes("ITEM");
  CLI::App& remove =
      WithItems(commands.AddNamed(
                    Remove, "remove",
                    "Remove items from a cuckoo filter, or ids from an index",
                    "remove sessions 41 42"),
                args);
  AddParsed(remove, "--time", "TIME", ParseInstant, args.time,
            "For a window: the time of their add");
}

void DeclareQueries(const Commands& commands) {
  Arguments& args = commands.args;
  const auto query = [&](Command* command, const char* name, const char* help,
                         const char* example) -> CLI::App& {
    return WithScope(args.is_under
                         ? commands.Add(command, name, help, example)
                         : commands.AddNamed(command, name, help, example),
                     args);
  };
  WithItems(query(Contains, "contains", "Ask a filter whether items were added",
                  "contains seen apple pear"),
            args);
  WithItems(query(Count, "count", "Ask how often items were added",
                  "count views home about"),
            args);
  WithScope(
      commands.Add(Distinct, "distinct", "Count the distinct items in sketches",
                   "distinct visitors:mon visitors:tue"),
      args)
      .add_option("NAME", args.names, "The sketches");
  AddParsed(query(Top, "top", "List the heaviest items",
                  "top trending -k 5 --last 5m"),
            "-k", "N", ParseCount, args.rows,
            "How many, up to the sketch's k; by default 10");
  query(Quantile, "quantile", "Find the values at quantiles",
        "quantile latency 0.5 0.99")
      .add_option("Q", args.numbers, "Fractions from 0 to 1")
      ->required();
  query(Rank, "rank", "Find the fraction at or below values",
        "rank latency 250")
      .add_option("VALUE", args.numbers, "Numbers")
      ->required();
  query(Similarity, "similarity", "Compare two MinHash sets",
        "similarity readers:news readers:sport")
      .add_option("OTHER", args.other_name, "The sketch to compare it with")
      ->required();
  CLI::App& overlap = WithScope(
      commands.Add(Overlap, "overlap",
                   "Count the items that are in all of some MinHash sets",
                   "overlap visited:home visited:cart --minus visited:paid"),
      args);
  overlap.add_option("NAME", args.names, "The sets");
  overlap.get_option("--skip-missing")
      ->description("Take a --minus that does not exist as empty");
  overlap
      .add_option("--minus", args.minus,
                  "Leave out this set's items; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

void DeclareDocuments(const Commands& commands) {
  Arguments& args = commands.args;
  const auto with_files = [&](CLI::App& app) {
    app.add_flag("--lines", args.lines,
                 "A file is the set of its lines, not a text");
    AddEncoding(app, args);
  };
  CLI::App& index = commands.AddNamed(
      Index, "index", "Add or replace documents in an LSH index",
      "index pages docs/*.md");
  index
      .add_option("FILE", args.paths,
                  "Each path, as given, is its document's id")
      ->required();
  index.add_option("--id", args.id, "Another id, for a single file");
  with_files(index);

  CLI::App& similar =
      commands.AddNamed(Similar, "similar", "List the documents like a file",
                        "similar pages draft.md");
  CLI::Option* file =
      similar.add_option("FILE", args.path, "By default, standard input");
  similar
      .add_option("--id", args.id,
                  "A document in the index, in place of a file")
      ->excludes(file);
  AddParsed(similar, "--limit", "N", ParseCount, args.rows,
            "How many; by default all");
  with_files(similar);

  commands.AddNamed(ListClusters, "clusters",
                    "List the groups of near-duplicates", "clusters pages");
}

void DeclareSketches(const Commands& commands) {
  Arguments& args = commands.args;
  CLI::App& merge = commands.Add(Merge, "merge", "Add sketches into another",
                                 "merge week mon tue wed");
  merge.add_option("DEST", args.name, "Created if it is missing")->required();
  merge.add_option("SOURCE", args.others.names, "They do not change")
      ->required();
  AddSkipMissing(merge, args);

  CLI::App& list =
      commands.Add(List, "list", "List sketches", "list visitors:");
  list.add_option("PREFIX", args.others.prefix,
                  "Only names that start with this");
  list.add_option_function<std::string>(
          "--sort",
          [&](const std::string& order) { args.by_bytes = order == "bytes"; },
          "By name, or by bytes with the largest first")
      ->check(CLI::IsMember({"name", "bytes"}));
  AddParsed(list, "--limit", "N", ParseCount, args.rows,
            "How many; by default all");
  AddAllowStale(list, args);
  commands.AddNamed(Info, "info", "Describe a sketch", "info seen");
  commands.AddNamed(Delete, "delete", "Delete a sketch", "delete seen");

  CLI::App& rename = commands.AddNamed(Rename, "rename", "Rename a sketch",
                                       "rename seen:new seen --replace");
  rename.add_option("NEW", args.new_name, "Its new name")->required();
  AddReplace(rename, args);

  commands
      .AddNamed(Export, "export", "Save a sketch to a file",
                "export seen seen.sketch")
      .add_option("FILE", args.path, "Or - for standard output")
      ->required();
  CLI::App& import = commands.AddNamed(
      Import, "import", "Load an exported sketch", "import seen seen.sketch");
  import.add_option("FILE", args.path, "Or - for standard input")->required();
  CLI::Option* replace = AddReplace(import, args);
  import
      .add_flag_callback(
          "--merge", [&] { args.if_exists = client::IfExists::kMerge; },
          "Merge it into a sketch of that name")
      ->excludes(replace);
}

}  // namespace

Arguments ParseArguments(int argc, char** argv) {
  Arguments args{.server = std::string(wire::kDefaultAddress),
                 .timeout = std::chrono::minutes(5)};
  const std::vector<std::string> words(argv + 1, argv + argc);
  // It decides what the first argument of a query is.
  args.is_under =
      std::any_of(words.begin(), std::ranges::find(words, "--"),
                  [](const std::string& word) {
                    return word == "--under" || word.starts_with("--under=");
                  });
  bool json = false;
  CLI::App app("Works with the sketches in a sketchd server.", "sketchctl");
  app.require_subcommand(1)->fallthrough();
  app.set_version_flag("--version", "sketchctl " SKETCHD_VERSION);
  app.add_option(
         "--server", args.server,
         "Where sketchd listens; for a cluster, several with commas between")
      ->type_name("HOST:PORT")
      ->envname("SKETCHD_SERVER")
      ->capture_default_str();
  AddParsed(app, "--timeout", "DURATION", ParseDuration, args.timeout,
            "For each call, with its retries; by default 5m");
  app.add_flag("--json", json, "Print each reply as a line of JSON");

  DeclareCredentials(app, args.credentials);

  const Commands commands{app, args};
  DeclareCreation(commands);
  DeclareEdits(commands);
  DeclareQueries(commands);
  DeclareDocuments(commands);
  DeclareSketches(commands);
  DeclareBlocklists(commands);
  DeclareBench(commands);
  commands.Add(Snapshot, "snapshot", "Save a snapshot and trim the log",
               "snapshot");
  commands
      .Add(Backup, "backup", "Save every sketch, for `sketchd --restore`",
           "backup nightly.backup")
      .add_option("FILE", args.path, "Or - for standard output")
      ->required();
  commands.Add(Status, "status", "Show the server's memory and log", "status");

  ParseOrExit(app, words);
  args.audience = DetectAudience(json);
  return args;
}

}  // namespace sketchd::cli
