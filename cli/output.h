#ifndef SKETCHD_CLI_OUTPUT_H_
#define SKETCHD_CLI_OUTPUT_H_

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "core/base/status.h"

namespace sketchd::cli {

// Who reads standard output.
enum class Audience {
  kPipe,      // Tab-separated columns, no header.
  kTerminal,  // Also headers, bounds and progress.
  kJson,      // Each reply, whole, on a line.
};

Audience DetectAudience(bool json);

void Print(std::string_view text);
void PrintJson(const google::protobuf::Message& reply);

// The reply as JSON, or the rows: tab-separated, or aligned under `header` on a
// terminal. Cells must already be printable.
using Row = std::vector<std::string>;
void PrintReply(Audience audience, const google::protobuf::Message& reply,
                const std::vector<Row>& rows, const Row& header = {});

// A remark for a person, on standard error. Only a terminal gets it.
void PrintNote(Audience audience, const std::string& note);

// Fails if anything printed could not be written.
absl::Status FlushOutput();

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_OUTPUT_H_
