// The calls that a load makes on each kind of sketch, through the client.

#ifndef SKETCHD_CLI_LOAD_CALLS_H_
#define SKETCHD_CLI_LOAD_CALLS_H_

#include <vector>

#include "cli/load.h"
#include "client/client.h"

namespace sketchd::cli {

// For an LSH index: each 100 items are a document, with the first as its id.
std::vector<Document> DocumentsOf(Items items);

// The question that the kind answers for each item, or null.
client::Handle::ItemQuestion ItemQuestionFor(const SketchSpec& spec);

// The sample must outlive these.
Call AddsTo(const client::Handle& sketch, const Sample& sample);
// If the kind has no ItemQuestion, each call asks one question of the whole
// sketch.
Call QueriesOf(const client::Handle& sketch, const Sample& sample);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_LOAD_CALLS_H_
