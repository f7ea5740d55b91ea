#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "cli/commands.h"
#include "core/base/text.h"

namespace sketchd::cli {
namespace {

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

// CLI11 says only that a command is required, even after an unknown one.
std::string Explain(const CLI::App* app, const CLI::Error& error) {
  while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
  std::vector<std::string> choices;
  for (const CLI::App* choice : app->get_subcommands({})) {
    choices.push_back(choice->get_name());
  }
  if (choices.empty() || error.get_name() != "RequiredError") {
    return fmt::format("sketchctl: {}; see --help\n", Printable(error.what()));
  }
  return fmt::format("{} must be followed by one of: {}\n", app->get_name(),
                     fmt::join(choices, ", "));
}

class Parser {
 public:
  Parser() {
    app_.require_subcommand(1)->fallthrough()->failure_message(Explain);
    app_.set_version_flag("--version", "sketchctl " SKETCHD_VERSION);
    app_.add_option("--server", args_.server, "Where sketchd listens")
        ->type_name("HOST:PORT")
        ->envname("SKETCHD_SERVER")
        ->capture_default_str();
    AddParsed(app_, "--timeout", "DURATION", ParseDuration, args_.timeout,
              "For each call, with its retries; by default 5m");
    app_.add_flag("--json", json_, "Print each reply as a line of JSON");
    AddCreate();
    AddItemCommands();
    AddRankingCommands();
    AddSketchCommands();
    AddServerCommands();
  }

  Arguments Parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      std::exit(app_.exit(error) == 0 ? EXIT_SUCCESS : 2);
    }
    args_.audience = DetectAudience(json_);
    return args_;
  }

 private:
  CLI::App& Add(CLI::App& parent, Command* command, const std::string& name,
                const std::string& help, const std::string& example) {
    CLI::App& app = *parent.add_subcommand(name, help);
    app.footer("Example: sketchctl " + example);
    app.preparse_callback([this, command](size_t) { args_.command = command; });
    return app;
  }

  CLI::App& AddNamed(CLI::App& parent, Command* command,
                     const std::string& name, const std::string& help,
                     const std::string& example) {
    CLI::App& app = Add(parent, command, name, help, example);
    app.add_option("NAME", args_.name, "The sketch")->required();
    return app;
  }

  template <Stored S>
  CLI::App& AddKind(CLI::App& create, typename S::Spec& spec,
                    const std::string& help, const std::string& example) {
    const std::string kind(S::kName);
    CLI::App& app =
        AddNamed(create, Create, kind, help, "create " + kind + " " + example);
    if constexpr (requires { spec.ignore_case; }) {
      app.add_flag("--ignore-case", spec.ignore_case, "Treat Whale as whale");
    }
    app.parse_complete_callback([this, &spec] { args_.spec = spec; });
    return app;
  }

  void AddCreate() {
    CLI::App& create = *app_.add_subcommand("create", "Create a sketch")
                            ->require_subcommand(1);

    CLI::App& bloom =
        AddKind<BloomFilter>(create, bloom_, "Was this item added?",
                             "seen --capacity 10M --error 1e-4");
    AddParsed(bloom, "--capacity", "N", ParseCount, bloom_.capacity,
              "Distinct items before it grows; by default 1M");
    bloom.add_option("--error", bloom_.error, "The rate of false positives")
        ->capture_default_str();
    bloom.add_flag("--fixed", bloom_.fixed, "Refuse items past the capacity");
    AddParsed(bloom, "--max-bytes", "SIZE", ParseBytes, bloom_.max_bytes,
              "Where growth stops; by default 1G, or 8 times the first size");

    CLI::App& countmin =
        AddKind<CountMin>(create, countmin_, "How often was this item added?",
                          "views --total 1B --overcount 100");
    CLI::Option* error =
        countmin
            .add_option("--error", countmin_.error,
                        "The overcount, as a share of the total")
            ->capture_default_str();
    CLI::Option* total = AddParsed(countmin, "--total", "N", ParseCount, total_,
                                   "The total weight that you expect");
    CLI::Option* overcount =
        AddParsed(countmin, "--overcount", "N", ParseCount, overcount_,
                  "How far over a count may be at that total");
    total->needs(overcount)->excludes(error);
    overcount->needs(total);
    countmin
        .add_option("--confidence", countmin_.confidence,
                    "The chance that a count is within the error")
        ->capture_default_str();
    countmin.final_callback([this, total] {
      if (total->empty()) return;
      if (overcount_ == 0 || overcount_ >= total_) {
        throw CLI::ValidationError("--overcount",
                                   "must be above 0 and below --total");
      }
      std::get<CountMinSpec>(args_.spec).error =
          static_cast<double>(overcount_) / static_cast<double>(total_);
    });

    AddKind<HyperLogLog>(create, hll_, "How many distinct items were added?",
                         "visitors --error 0.02")
        .add_option("--error", hll_.error, "The relative standard error")
        ->capture_default_str();
    AddParsed(AddKind<TopK>(create, topk_, "Which items were added most?",
                            "trending -k 100"),
              "-k", "N", ParseCount, topk_.k,
              "The most rows to ask for; by default 100");
    AddParsed(AddKind<TDigest>(create, tdigest_,
                               "What value is at this quantile?", "latency"),
              "--compression", "N", ParseCount, tdigest_.compression,
              "Size and accuracy grow with it; by default 200");
  }

  CLI::App& AddWithItems(Command* command, const std::string& name,
                         const std::string& help, const std::string& example) {
    CLI::App& app = AddNamed(app_, command, name, help, example);
    ItemSource& items = args_.items;
    CLI::Option* given = app.add_option(
        "ITEM", items.arguments, "If none, read lines from standard input");
    CLI::Option* words =
        app.add_flag("--words", items.words, "Split the text into words");
    const auto add_file_option = [&](const char* flag, const char* type,
                                     std::string& target, const char* text) {
      return app.add_option(flag, target, text)
          ->type_name(type)
          ->excludes(given);
    };
    add_file_option("--file", "FILE", items.text.path,
                    "Read this file, plain or gzip");
    CLI::Option* column =
        add_file_option("--column", "NAME", items.column,
                        "Take this column of a CSV or TSV file");
    CLI::Option* encoding = add_file_option(
        "--encoding", "NAME", items.text.encoding,
        "For text that is not UTF-8 and has no byte order mark");
    app.add_flag("--raw", items.text.raw, "Take each line's bytes as they are")
        ->excludes(words, column, encoding);
    return app;
  }

  void AddItemCommands() {
    CLI::App& add = AddWithItems(cli::Add, "add", "Add items",
                                 "add words --file book.txt --words");
    AddParsed(add, "--weight", "N", ParseCount, args_.weight,
              "Count each item this many times");
    AddWithItems(Contains, "contains", "Ask a filter whether items were added",
                 "contains seen apple pear");
    AddWithItems(Count, "count", "Ask how often items were added",
                 "count views home about");

    CLI::App& distinct =
        Add(app_, Distinct, "distinct", "Count the distinct items in sketches",
            "distinct visitors:mon visitors:tue");
    distinct.add_option("NAME", args_.names, "The sketches");
    distinct.add_option("--prefix", args_.prefix,
                        "Also all that start with this");
    AddSkipMissing(distinct);
  }

  void AddRankingCommands() {
    AddParsed(AddNamed(app_, Top, "top", "List the heaviest items",
                       "top trending -k 5"),
              "-k", "N", ParseCount, args_.rows,
              "How many, up to the sketch's k; by default 10");
    AddNamed(app_, Quantile, "quantile", "Find the values at quantiles",
             "quantile latency 0.5 0.99")
        .add_option("Q", args_.names, "Fractions from 0 to 1")
        ->required();
    AddNamed(app_, Rank, "rank", "Find the fraction at or below values",
             "rank latency 250")
        .add_option("VALUE", args_.names, "Numbers")
        ->required();
  }

  void AddSketchCommands() {
    CLI::App& merge = Add(app_, Merge, "merge", "Add sketches into another",
                          "merge week mon tue wed");
    merge.add_option("DEST", args_.name, "Created if it is missing")
        ->required();
    merge.add_option("SOURCE", args_.names, "They do not change")->required();
    AddSkipMissing(merge);

    Add(app_, List, "list", "List sketches", "list visitors:")
        .add_option("PREFIX", args_.prefix, "Only names that start with this");
    AddNamed(app_, Info, "info", "Describe a sketch", "info seen");
    AddNamed(app_, Delete, "delete", "Delete a sketch", "delete seen");

    CLI::App& rename = AddNamed(app_, Rename, "rename", "Rename a sketch",
                                "rename seen:new seen --replace");
    rename.add_option("NEW", args_.new_name, "Its new name")->required();
    AddReplace(rename);

    AddNamed(app_, Export, "export", "Save a sketch to a file",
             "export seen seen.sketch")
        .add_option("FILE", args_.path, "Or - for standard output")
        ->required();
    CLI::App& import =
        AddNamed(app_, Import, "import", "Load an exported sketch",
                 "import seen seen.sketch");
    import.add_option("FILE", args_.path, "Or - for standard input")
        ->required();
    AddReplace(import);
  }

  void AddServerCommands() {
    Add(app_, Snapshot, "snapshot", "Save a snapshot and trim the log",
        "snapshot");
    Add(app_, Status, "status", "Show the server's memory and log", "status");
  }

  void AddSkipMissing(CLI::App& app) {
    app.add_flag("--skip-missing", args_.skip_missing,
                 "Leave out names that do not exist");
  }

  void AddReplace(CLI::App& app) {
    app.add_flag("--replace", args_.replace, "Replace a sketch of that name");
  }

  CLI::App app_{"Works with the sketches in a sketchd server.", "sketchctl"};
  Arguments args_{.server = std::string(wire::kDefaultAddress),
                  .timeout = std::chrono::minutes(5)};
  bool json_ = false;
  BloomSpec bloom_;
  CountMinSpec countmin_;
  HllSpec hll_;
  TopKSpec topk_;
  TDigestSpec tdigest_;
  uint64_t total_ = 0;
  uint64_t overcount_ = 0;
};

}  // namespace

Arguments ParseArguments(int argc, char** argv) {
  return Parser().Parse(argc, argv);
}

}  // namespace sketchd::cli
